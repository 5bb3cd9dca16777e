// Builds the addon and puts it where src/addon.js looks. It runs as `prepare`, so it needs no package.
// With --declarations it also prints the addon's TypeScript declarations.

import { spawnSync } from 'node:child_process'
import { copyFileSync, existsSync, readFileSync, renameSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const addon = fileURLToPath(new URL('sluicegate.node', import.meta.url))

const cargo = spawnSync(
  'cargo',
  ['build', '--release', '--locked', '-p', 'sluicegate-node', '--message-format=json-render-diagnostics'],
  { cwd: new URL('../..', import.meta.url), stdio: ['ignore', 'pipe', 'inherit'], encoding: 'utf8' },
)
if (cargo.error) {
  console.error(`Could not run cargo (${cargo.error.message}). Sluicegate needs Rust: https://rustup.rs`)
}
if (cargo.status !== 0) process.exit(1)

const messages = cargo.stdout
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))
const [library] = messages.find(
  (message) => message.reason === 'compiler-artifact' && message.target.name === 'sluicegate_node',
).filenames

if (!existsSync(addon) || !readFileSync(addon).equals(readFileSync(library))) {
  // Writing over the file would crash the processes that have it loaded.
  const draft = `${addon}.${process.pid}.node`
  copyFileSync(library, draft)
  renameSync(draft, addon)
}

if (process.argv.includes('--declarations')) {
  const { declarations } = await import('./declarations.mjs')
  const script = messages.find(
    (it) => it.reason === 'build-script-executed' && it.package_id.includes('sluicegate-node'),
  )
  process.stdout.write(declarations(`${script.out_dir}/sluicegate-node`))
}
