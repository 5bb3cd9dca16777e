import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runInNewContext } from 'node:vm'
import { ConfigError, Limiter, consumeAllSync } from 'sluicegate'
import { manualStore } from './stores.mjs'

const limiter = () => new Limiter('api', '100/minute', { store: manualStore() })

test('an integer, its text and its bytes are one key', () => {
  const api = limiter()
  const inSharedMemory = new Uint8Array(new SharedArrayBuffer(2))
  inSharedMemory.set([52, 50])
  const foreign = runInNewContext('new Uint8Array([52, 50])')
  const forms = [42, 42n, '42', Buffer.from('x42x').subarray(1, 3), inSharedMemory, foreign]
  for (const key of forms) api.consumeSync(key)
  assert.equal(api.usageSync('42')[0].used, forms.length)
})

test('an integer is its decimal text at any size', () => {
  const api = limiter()
  for (const key of [-0, -7, Number.MAX_SAFE_INTEGER, 10n ** 25n]) api.consumeSync(key)
  assert.deepEqual([...api.keysSync()].sort(), ['-7', '0', `1${'0'.repeat(25)}`, '9007199254740991'])
})

test('text is its UTF-8 at every length', () => {
  const api = limiter()
  for (const character of ['a', '\0', 'é', 'Ā', '€', '\ufffd', '😀']) {
    for (let length = 0; length < 400; length++) {
      const key = `${character.repeat(length)}${length % 2 ? 'z' : ''}`
      api.consumeSync(key)
      assert.equal(api.consumeSync(Buffer.from(key)).remaining, 98, `${length} of ${character}`)
      api.resetSync(key)
    }
  }
})

test('long keys that differ at the end are different', () => {
  const api = limiter()
  for (const end of 'ab') assert.equal(api.consumeSync('k'.repeat(65_535) + end).remaining, 99)
})

test('text with a lone surrogate is refused', () => {
  const api = limiter()
  const refusal = (error) => error instanceof ConfigError && /lone surrogate/.test(error.message)
  for (const key of ['\ud800', 'a\udc00b', `${'a'.repeat(127)}\ud83d`, `${'a'.repeat(999)}\ud83d`]) {
    assert.throws(() => api.consumeSync(key), refusal)
    assert.throws(() => consumeAllSync([[api, key]]), refusal)
  }
  assert.deepEqual([...api.keysSync()], [])
})

test("a key that isn't UTF-8 is listed as bytes", () => {
  const api = limiter()
  api.consumeSync(Uint8Array.of(0xff, 0))
  assert.deepEqual([...api.keysSync()], [Buffer.of(0xff, 0)])
})
