import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'

// No public call panics, so this misuses the addon itself: the hand-written export, and a generated one.
const PROGRAM = `
  const addon = require(process.argv[1])
  const slots = new Float64Array(15)
  const decide = addon.decider(slots)
  const limiter = addon.newLimiter('api', '1/s', addon.openStore('memory://'), false)
  const wait = addon.startWait([[limiter, 'a', 1]], 0)
  addon.endWait(wait)
  slots[0] = 99
  for (const panic of [() => decide(limiter, 'a'), () => addon.stepWait(wait, slots)]) {
    try { panic() } catch (error) { console.log(error.message) }
  }`

test('a panic in the addon is an exception', () => {
  const addon = fileURLToPath(new URL('../sluicegate.node', import.meta.url))
  const { status, stdout, stderr } = spawnSync(process.execPath, ['-e', PROGRAM, addon], { encoding: 'utf8' })
  assert.equal(status, 0, stderr)
  assert.match(stdout, /there is no mode 99\n.*the wait has ended/)
})
