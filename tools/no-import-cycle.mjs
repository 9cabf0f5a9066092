import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import ts from 'typescript';

function fileOf(specifier, from) {
  const path = resolve(dirname(from), specifier);
  return specifier.startsWith('.')
    ? [`${path}.ts`, `${path}/index.ts`].find(existsSync)
    : undefined;
}

function importsOf(file) {
  const { importedFiles } = ts.preProcessFile(readFileSync(file, 'utf8'));
  return importedFiles.flatMap(({ fileName }) => fileOf(fileName, file) ?? []);
}

/** The imports that lead from `file` to `target`, if any do. */
function pathTo(target, file, seen) {
  if (file === target) return [file];
  if (seen.has(file)) return undefined;
  seen.add(file);
  for (const next of importsOf(file)) {
    const rest = pathTo(target, next, seen);
    if (rest) return [file, ...rest];
  }
  return undefined;
}

/** An ESLint rule. Unlike those of the import plugins, it counts `import type` too. */
export const noImportCycle = {
  create: (context) => ({
    'ImportDeclaration, ExportNamedDeclaration[source], ExportAllDeclaration'(node) {
      const imported = fileOf(node.source.value, context.filename);
      const cycle = imported && pathTo(context.filename, imported, new Set());
      if (cycle) {
        context.report({
          node,
          message: `Import cycle: ${cycle.map((file) => basename(file)).join(' → ')}`,
        });
      }
    },
  }),
};
