import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'

// A bundle in this file's own folder would find the checkout's addon by luck.
const resolveDir = fileURLToPath(new URL('web', import.meta.url))
const contents = `
  import { rateLimit } from 'sluicegate/fastify'
  import { Limiter } from 'sluicegate'
  console.log(rateLimit.name, Limiter.name)`

function runBundled(format, external) {
  const options = { bundle: true, platform: 'node', write: false, logLevel: 'error' }
  const [{ text }] = buildSync({ ...options, stdin: { contents, resolveDir }, format, external }).outputFiles
  const type = format === 'esm' ? 'module' : 'commonjs'
  return spawnSync(process.execPath, [`--input-type=${type}`], {
    cwd: resolveDir,
    input: text,
    encoding: 'utf8',
  })
}

for (const format of ['cjs', 'esm']) {
  test(`a bundled copy names the bundlers' settings, and the one for esbuild works (${format})`, () => {
    assert.match(
      runBundled(format, []).stderr,
      /^Error: .* bundled.*serverExternalPackages.*--external:sluicegate/m,
    )
    assert.equal(runBundled(format, ['sluicegate']).stdout, 'rateLimit Limiter\n')
  })
}
