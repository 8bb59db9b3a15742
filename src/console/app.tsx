import type { RenderableProps } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { currentNamespace, namedNamespace, namespaceHref } from './api/namespace.js';
import { session } from './api/session.js';
import { Account, NamespacePicker } from './components/account.js';
import { Empty, Loaded, Loading } from './components/states.js';
import { byName } from './components/table.js';
import { ThemeToggle } from './components/theme-toggle.js';
import { type Access, AccessContext, loadAccess } from './hooks/use-access.js';
import { href, useLocation } from './hooks/use-location.js';
import { SLOW_MS, useQuery } from './hooks/use-query.js';
import { EnvironmentsPage } from './pages/environments.js';
import { FunctionPage } from './pages/function/function-page.js';
import { FunctionsPage } from './pages/functions.js';
import { NewFunctionPage } from './pages/new-function.js';
import { SignInPage } from './pages/sign-in.js';
import { TriggersPage } from './pages/triggers.js';

const SECTIONS = { functions: 'Functions', triggers: 'Triggers', environments: 'Environments' };

function Page({ section, name, tab }: { section: string; name?: string; tab?: string }) {
  if (section === 'functions') return name ? <FunctionPage key={name} name={name} tab={tab} /> : <FunctionsPage />;
  if (section === 'new') return <NewFunctionPage />;
  if (section === 'triggers') return <TriggersPage />;
  if (section === 'environments') return <EnvironmentsPage />;
  return (
    <Empty title="There is no such page">
      <a href={href('functions')}>Go to the functions</a>
    </Empty>
  );
}

/** Shows the page if the user has a role in the namespace. One who has none in `default` starts in their first. */
function InNamespace({ access, children }: RenderableProps<{ access: Access }>) {
  const names = access.namespaces.map(byName);
  const [first] = names;
  const isKnown = names.includes(currentNamespace());
  const moveTo = !isKnown && namedNamespace() === null ? first : undefined;
  useEffect(() => {
    if (moveTo !== undefined) location.replace(namespaceHref(moveTo, location.hash));
  }, [moveTo]);
  if (isKnown) return <>{children}</>;
  if (moveTo !== undefined) return <Loading />;
  if (first === undefined) return <Empty title="You have no role in any namespace">An admin can give you one.</Empty>;
  return (
    <Empty title={`The namespace "${currentNamespace()}" does not exist, or you have no role in it`}>
      <a href={namespaceHref(first, '')}>Go to {first}</a>
    </Empty>
  );
}

export function App() {
  const [section = 'functions', name, tab] = useLocation();
  const [locked, setLocked] = useState(session.locked);
  // A sign-in starts a new query, so that nothing of the last user's is shown.
  const query = useQuery(String(locked), async (signal) => (locked ? undefined : loadAccess(signal)), SLOW_MS);
  const access = query.data;
  const main = useRef<HTMLElement>(null);
  // The app lives as long as the page, so the listener is never removed.
  useLayoutEffect(() => session.addEventListener('change', () => setLocked(session.locked)), []);
  useEffect(() => {
    document.title = `${name ?? section} · fission-ts`;
    // A link that was just followed is gone, and would leave the keyboard's place at the top of the page.
    if (document.activeElement === document.body) main.current?.focus();
  }, [section, name]);

  return (
    <>
      <header class="top">
        <a class="brand" href={href('functions')}>
          <img src="icon.svg" alt="" /> fission-ts
        </a>
        {access && <NamespacePicker access={access} section={section} />}
        <nav aria-label="Main">
          {Object.entries(SECTIONS).map(([key, label]) => (
            <a key={key} href={href(key)} aria-current={key === section ? 'page' : undefined}>
              {label}
            </a>
          ))}
          <a href="../docs">API</a>
        </nav>
        <ThemeToggle />
        {session.credential && <Account access={access} />}
      </header>
      <main ref={main} tabIndex={-1}>
        {locked && <SignInPage />}
        {!locked && !access && <Loaded query={query}>{() => null}</Loaded>}
        {access && (
          <AccessContext.Provider value={access}>
            <InNamespace access={access}>
              <Page section={section} name={name} tab={tab} />
            </InNamespace>
          </AccessContext.Provider>
        )}
      </main>
    </>
  );
}
