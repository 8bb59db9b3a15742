import { setUpPython } from '../../scripts/lib/python.mjs';

/** The Python that this process, or one above it, has prepared. */
export const preparedPython = () => process.env.FISSION_TEST_PYTHON || undefined;

/** Gives the Python of all tests and their installations, if there can be one. Child processes inherit the choice. */
export function preparePython() {
  if (process.env.FISSION_TEST_PYTHON === undefined) {
    const { python, problem } = setUpPython();
    if (problem) console.error(problem);
    process.env.FISSION_TEST_PYTHON = python ?? '';
  }
  return preparedPython();
}
