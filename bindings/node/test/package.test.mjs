import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import * as imported from 'sluicegate'
import { freshPath } from './stores.mjs'

const checkout = fileURLToPath(new URL('../../..', import.meta.url))

const USE = `console.log(new Limiter('api', '5/minute', { store: 'memory://' }).consumeSync(42).remaining)`
const TYPED = `
  import { type Decision, InFlightLimiter, Limiter, consumeAll } from 'sluicegate'
  const api = new Limiter('api', '5/minute', { onError: 'deny' })
  export const decision: Promise<Decision> = consumeAll([[api, 42], [api, 'a', 2]])
  new InFlightLimiter('downloads', 2, { leaseMs: 500 }).acquireSync('a')[Symbol.dispose]()
  api.attemptSync('a')[Symbol.dispose]()
  api.setOverrideSync({ all: true }, '9/s', { note: 'why' })
  // @ts-expect-error
  api.removeOverrideSync({ key: 'a', prefix: 'b' })
  // @ts-expect-error
  api.consumeSync(null)`
const ADAPTERS = {
  express: 'rateLimit',
  fastify: 'rateLimit',
  hono: 'rateLimit',
  koa: 'rateLimit',
  next: 'rateLimit',
  'express-rate-limit': 'SluicegateStore',
}
const loads = (load) =>
  Object.entries(ADAPTERS)
    .map(([path, name]) => `${load}('sluicegate/${path}')).${name}.name.length`)
    .join(';')
const FILES = {
  'package.json': '{}',
  'use.mjs': `import { Limiter } from 'sluicegate'\n${USE};${loads('(await import')}`,
  'use.cjs': `const { Limiter } = require('sluicegate')\n${USE};${loads('(require')}`,
  'framework.mjs': `import koa from 'koa'\nconsole.log(koa.name)`,
  'framework.cjs': `console.log(require('koa').name)`,
  'typed.mts': TYPED,
  'typed.cts': TYPED,
}

function emptyProject() {
  const folder = freshPath()
  mkdirSync(folder)
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(folder, name), text)
  return folder
}

function output(cwd, command, args, input) {
  const { status, stdout, stderr } = spawnSync(command, args, { cwd, input, encoding: 'utf8' })
  assert.equal(status, 0, stdout + stderr)
  return stdout
}

test('import and require give the same classes, and only the public ones', () => {
  const required = createRequire(import.meta.url)('sluicegate')
  assert.equal(
    Object.keys(required).join(' '),
    'ConfigError InFlightLimiter Limiter Store StoreError attemptAll attemptAllSync clientKey consumeAll consumeAllSync metrics waitAll waitAllSync',
  )
  for (const [name, value] of Object.entries(required)) assert.equal(imported[name], value)
})

// A packed copy is also what a git URL installs.
for (const [how, flag] of Object.entries({ linked: '--no-install-links', packed: '--install-links' })) {
  test(`the checkout installs into an empty project, ${how}`, () => {
    const project = emptyProject()
    output(project, 'npm', ['install', '--offline', '--no-audit', flag, checkout])
    assert.deepEqual(readdirSync(join(project, 'node_modules')).sort(), ['.package-lock.json', 'sluicegate'])
    for (const file of ['use.mjs', 'use.cjs']) assert.equal(output(project, process.execPath, [file]), '4\n')
    const tsc = join(checkout, 'node_modules/.bin/tsc')
    output(project, tsc, [
      '--noEmit',
      '--strict',
      '--skipDefaultLibCheck',
      '--module',
      'node16',
      'typed.mts',
      'typed.cts',
    ])
  })
}

test('run finds the package for a file outside the checkout', () => {
  const project = emptyProject()
  for (const file of ['use.mjs', 'use.cjs']) {
    assert.equal(output(project, join(checkout, 'bindings/node/run'), [file]), '4\n')
  }
})

test('run finds a web framework that the file has not installed', () => {
  const project = emptyProject()
  for (const file of ['framework.mjs', 'framework.cjs']) {
    assert.equal(output(project, join(checkout, 'bindings/node/run'), [file]), 'Application\n')
  }
})

test('the racer reports what it was granted', () => {
  const args = ['examples/race/racer.mjs', 'memory://', 'race', '5/minute', '42', '8']
  assert.match(output(checkout, 'bindings/node/run', args, 'go\n'), /^ready\n8 5 \d+\.\d+\n$/)
})
