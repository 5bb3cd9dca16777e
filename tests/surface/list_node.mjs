// Lists the package's entry points: what each exports when it is loaded, and what its types declare.

import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

const manifest = fileURLToPath(new URL('../../package.json', import.meta.url))
const require = createRequire(manifest)
const ts = require('typescript')
const printer = ts.createPrinter({ removeComments: true })
const typeFiles = new Set()

function listLoaded(entry) {
  for (const [name, value] of Object.entries(require(entry))) {
    console.log(`${entry} exports ${name}`)
    for (const member of Object.getOwnPropertyNames(value.prototype ?? {})) {
      if (member !== 'constructor') console.log(`${entry} exports ${name}.prototype.${member}`)
    }
  }
}

function listDeclared(owner, node, file) {
  const text = printer.printNode(ts.EmitHint.Unspecified, node, file).replace(/\s+/g, ' ').replace(/;$/, '')
  const from = node.moduleSpecifier?.text
  if (from?.startsWith('.')) typeFiles.add(join(dirname(file.fileName), from.replace(/js$/, 'd.ts')))
  if (ts.isImportDeclaration(node) || text === 'export {}') return

  const members = node.members ?? node.body?.statements
  if (!members) return console.log(`${owner} ${text}`)
  console.log(`${owner} ${text.slice(0, text.indexOf(' {'))}`)
  for (const member of members) listDeclared(`${owner} ${node.name.text}:`, member, file)
}

for (const [path, target] of Object.entries(require(manifest).exports)) {
  const entry = join('sluicegate', path)
  console.log(target.types ? `${entry} has types ${basename(target.types)}` : entry)
  if (!target.types) continue
  listLoaded(entry)
  typeFiles.add(join(dirname(manifest), target.types))
}

// The set grows with the files that these import.
for (const path of typeFiles) {
  const file = ts.createSourceFile(path, readFileSync(path, 'utf8'), ts.ScriptTarget.Latest)
  for (const statement of file.statements) listDeclared(basename(path), statement, file)
}
