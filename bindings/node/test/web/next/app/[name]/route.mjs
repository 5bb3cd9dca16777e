import { handlerOf } from '../../handlers.mjs'

export const GET = async (request, context) => handlerOf(`/${(await context.params).name}`)(request, context)
export const OPTIONS = GET
