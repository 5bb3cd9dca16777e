/**
 * Resolves `sluicegate` as if from here, where the package can name itself.
 *
 * @type {import('node:module').ResolveHook}
 */
export function resolve(specifier, context, next) {
  return next(specifier, specifier === 'sluicegate' ? { ...context, parentURL: import.meta.url } : context)
}
