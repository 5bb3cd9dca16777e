// Makes types/addon.d.ts, from the declarations that `#[napi]` wrote when the addon was compiled.

import { readFileSync } from 'node:fs'

const PREAMBLE = `// The exports of crates/sluicegate-node. Private to this package.
// Made from that crate: run \`make declarations-node\` after changing it.

import type * as api from './index.js'

type Numbers = Float64Array
`

/**
 * @param {string} file With a JSON object on each line.
 * @returns {string}
 */
export function declarations(file) {
  /** @type {{ kind: string, name: string, def: string, js_doc: string }[]} */
  const all = readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  const declare = (/** @type {(typeof all)[number]} */ { kind, name, def }) => {
    if (kind === 'interface') return `export interface ${name} {\n${def}\n}`
    return kind === 'type' ? `export type ${name} = ${def}` : `export declare ${def.replace(/^export /, '')}`
  }
  const body = all
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((each) => each.js_doc + declare(each))
    .join('\n\n')
  const external = /ExternalObject<(\w+)>/g
  const handles = [...new Set(Array.from(body.matchAll(external), ([, name]) => name))]
    .sort()
    .map((name) => `export type ${name}Handle = { readonly kind: '${name}' }`)
  return `${PREAMBLE}${handles.join('\n')}\n\n${body.replace(external, '$1Handle')}\n`
}
