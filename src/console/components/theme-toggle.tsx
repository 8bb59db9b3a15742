import { useLayoutEffect, useState } from 'preact/hooks';

const KEY = 'fission-theme';

/** The system's theme applies until the user picks one. */
export function ThemeToggle() {
  const [chosen, setChosen] = useState(localStorage.getItem(KEY));
  const isDark = chosen ? chosen === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  const other = isDark ? 'light' : 'dark';
  useLayoutEffect(() => {
    if (!chosen) return;
    document.documentElement.style.colorScheme = chosen;
    localStorage.setItem(KEY, chosen);
  }, [chosen]);
  return (
    <button class="quiet" onClick={() => setChosen(other)}>
      {isDark ? 'Light' : 'Dark'} theme
    </button>
  );
}
