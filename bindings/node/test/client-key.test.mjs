import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ConfigError, clientKey } from 'sluicegate'

test('no proxy is trusted by default', () => {
  assert.equal(clientKey('::ffff:10.0.0.1', '203.0.113.7'), '10.0.0.1')
  assert.equal(clientKey('2001:db8:0:1ff::1'), '2001:db8:0:100::/56')
})

test('headers and proxies may be strings or arrays', () => {
  assert.equal(clientKey('10.0.0.1', '192.0.2.9, 203.0.113.7', '10.0.0.0/8'), '203.0.113.7')
  assert.equal(clientKey('10.0.0.1', ['192.0.2.9', '203.0.113.7'], ['10.0.0.1', '203.0.113.7']), '192.0.2.9')
  for (const absent of [undefined, null, []])
    assert.equal(clientKey('10.0.0.1', absent, '10.0.0.1'), '10.0.0.1')
})

test('proxies may be counted', () => {
  assert.equal(clientKey('10.0.0.1', '198.51.100.1, 192.0.2.9, 203.0.113.7', 2), '192.0.2.9')
  assert.equal(clientKey('10.0.0.1', 'for=203.0.113.7', [1, 'forwarded']), '203.0.113.7')
})

test('a bad peer or proxy is refused', () => {
  for (const args of [[], ['nowhere'], ['10.0.0.1', 7], ['10.0.0.1', '', true], ['10.0.0.1', '', ['all']]]) {
    assert.throws(() => clientKey(...args), ConfigError)
  }
})
