// Builds this application in target/node-next, with a copy of the package: Next.js bundles a linked one whatever it is told.

import { execFileSync } from 'node:child_process'
import { cpSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const here = fileURLToPath(new URL('.', import.meta.url))
const checkout = join(here, '../../../../..')
const project = join(checkout, 'target/node-next')

rmSync(project, { recursive: true, force: true })
cpSync(here, project, { recursive: true })
cpSync(join(here, '../application.mjs'), join(project, 'application.mjs'))
writeFileSync(join(project, 'package.json'), '{ "private": true }')
for (const path of ['package.json', 'bindings/node/src', 'bindings/node/sluicegate.node']) {
  cpSync(join(checkout, path), join(project, 'node_modules/sluicegate', path), { recursive: true })
}
execFileSync(join(checkout, 'node_modules/.bin/next'), ['build'], {
  cwd: project,
  env: { ...process.env, NEXT_TELEMETRY_DISABLED: '1', SLUICEGATE_STORE: 'memory://' },
  stdio: 'inherit',
})
