// The built-in builder for shell functions runs only for a `buildCommand`, in a copy of the source.
import { copySource, runBuildCommand, runBuilder } from '../steps.js';

await runBuilder((source, output) => runBuildCommand(copySource(source, output)));
