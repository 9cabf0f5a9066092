// A jest transformer for the JavaScript modules that tests import. ts-jest leaves those as ESM.
import ts from 'typescript';

const compilerOptions = { module: 'CommonJS', target: 'ES2022' };

export default {
  process: (source) => ({ code: ts.transpileModule(source, { compilerOptions }).outputText }),
};
