/**
 * Resolves `sluicegate` as if from here, where the package can name itself. So too a package that the
 * program lacks, such as a web framework.
 *
 * @type {import('node:module').ResolveHook}
 */
export async function resolve(specifier, context, next) {
  const fromHere = () => next(specifier, { ...context, parentURL: import.meta.url })
  if (/^sluicegate(\/|$)/.test(specifier)) return fromHere()
  try {
    return await next(specifier, context)
  } catch (error) {
    if (/^[./]/.test(specifier)) throw error
    return Promise.resolve(fromHere()).catch(() => Promise.reject(error))
  }
}
