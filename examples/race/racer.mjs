// One runner in the race for a shared limit: racer.mjs STORE_URL NAME RULES KEY TRIES

import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { Limiter } from 'sluicegate'

const [store, name, rules, keyText, triesText] = process.argv.slice(2)
const limiter = new Limiter(name, rules, { store })
const key = /^\d+$/.test(keyText) ? BigInt(keyText) : keyText
const tries = Number(triesText)

console.log('ready')
const input = createInterface({ input: process.stdin })
await Promise.race([once(input, 'line'), once(input, 'close')])
process.stdin.destroy()

let granted = 0
const start = performance.now()
for (let i = 0; i < tries; i++) {
  if (limiter.consumeSync(key).allowed) granted++
}
const seconds = (performance.now() - start) / 1000

console.log(`${tries} ${granted} ${seconds.toFixed(6)}`)
