import assert from 'node:assert/strict'
import { AsyncLocalStorage } from 'node:async_hooks'
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { Get, HttpException, UnauthorizedException, UseFilters, UseGuards } from '@nestjs/common'
import { APP_GUARD } from '@nestjs/core'
import { Limiter } from 'sluicegate'
import { RateLimit, RateLimitGuard, RateLimitModule, SkipRateLimit } from 'sluicegate/nestjs'
import ts from 'typescript'
import { CLIENT, clientOf, keysOf, limiterOf } from './web/client.mjs'
import { PLATFORMS, controller, createApp } from './web/nest-app.mjs'

const ok = () => 'ok'
const used = (limiter) => limiter.usageSync(CLIENT)[0].used

/** Lets in whoever names a user. */
const authenticate = {
  async canActivate(context) {
    const request = context.switchToHttp().getRequest()
    if (request.query.user === undefined) throw new UnauthorizedException()
    request.user = { id: request.query.user }
    return true
  },
}

for (const [platform, makePlatform] of Object.entries(PLATFORMS)) {
  async function start(t, options, controllers, { providers, trustProxy, setUp } = {}) {
    const imports = [RateLimitModule.forRoot(options)]
    const app = await createApp({ imports, controllers, providers }, await makePlatform(trustProxy))
    t.after(() => app.close())
    setUp?.(app)
    return clientOf((await app.listen(0, CLIENT)).address().port)
  }

  test(`${platform}: a key may be the user that any guard finds, in any order of decorators`, async (t) => {
    const [byModule, above, below] = [limiterOf('9/hour'), limiterOf('1/hour'), limiterOf('1/hour')]
    const guard = UseGuards(authenticate)
    const routes = controller(
      [],
      [Get('above'), RateLimit(above, { key: (request) => request.user.id }), guard, ok],
      [Get('below'), guard, RateLimit(below, { key: (request) => request.user?.id ?? request.ip }), ok],
      [Get('open'), ok],
    )
    const { statuses } = await start(t, { limits: byModule, key: (request) => request.user?.id }, [routes])
    for (const path of ['/above', '/below']) {
      assert.deepEqual(await statuses(`${path}?user=a`, `${path}?user=b`, `${path}?user=a`), [200, 200, 429])
    }
    assert.deepEqual(await statuses('/open'), [200])
    assert.deepEqual([byModule, above, below].map(keysOf), [
      [CLIENT, 'a', 'b'],
      ['a', 'b'],
      ['a', 'b'],
    ])
  })

  test(`${platform}: a limit that needs no user counts what a guard rejects, a global one too`, async (t) => {
    const logins = RateLimit(limiterOf('2/hour'), { count: 'failed', key: (request) => request.body?.name })
    const providers = [{ provide: APP_GUARD, useValue: authenticate }]
    const { statuses } = await start(t, {}, [controller([], [Get(), logins, ok])], { providers })
    assert.deepEqual(await statuses('/?user=a', '/', '/', '/?user=a'), [200, 401, 401, 429])
  })

  const guarded = (...decorators) => [controller([UseGuards(authenticate)], [Get(), ...decorators, ok])]

  test(`${platform}: a limit that needs no user stops guesses, beside one that does`, async (t) => {
    const perAddress = limiterOf('3/hour')
    const perUser = new Limiter('users', '9/hour', { store: perAddress.store })
    const limits = [perAddress, { limiter: perUser, key: (request) => request.user?.id }]
    const { get, statuses } = await start(t, { limits }, guarded())
    assert.match((await get('/?user=a')).headers.get('RateLimit'), /^"api";r=2/)
    assert.deepEqual(await statuses('/', '/', '/', '/?user=a'), [401, 401, 429, 429])
    assert.deepEqual([used(perAddress), used(perUser), keysOf(perUser)], [3, 2, [CLIENT, 'a']])
  })

  test(`${platform}: a limit that waits for the user counts what a guard rejects`, async (t) => {
    for (const options of [
      { skip: (request) => request.user?.id === 'admin' },
      { skip: (request) => request.user.id === 'admin' },
      { key: (request) => request.user?.id },
      { key: async (request) => request.user.id, cost: (request) => request.user?.id && 1 },
    ]) {
      const { get, statuses } = await start(t, { limits: limiterOf('2/hour'), ...options }, guarded())
      assert.deepEqual(await statuses('/', '/', '/', '/?user=admin'), [401, 401, 429, 200])
      assert.equal((await get()).headers.get('Retry-After'), '3600')
    }
  })

  test(`${platform}: a limit on failures that waits for the user keeps guesses from the guard`, async (t) => {
    const key = (request) => request.body?.email ?? request.user?.id
    const logins = limiterOf('2/hour block=2h')
    const { get, statuses } = await start(t, {}, guarded(RateLimit(logins, { count: 'failed', key })))
    assert.deepEqual(await statuses('/?user=a', '/?user=a', '/?user=a'), [200, 200, 200])
    const guesses = await Promise.all([get(), get(), get(), get()])
    assert.deepEqual(guesses.map(({ status }) => status).sort(), [401, 401, 429, 429])
    assert.deepEqual(await statuses('/?user=a'), [429])
    assert.equal(logins.peekSync(CLIENT).reason, 'blocked')
  })

  test(`${platform}: a rejection counts however the guard makes it, and a refusal is not one`, async (t) => {
    const api = limiterOf('4/hour')
    const answer = (context) => void context.getArgByIndex(1).status(401).send('')
    const routes = controller(
      [],
      [Get('false'), UseGuards({ canActivate: () => false }), ok],
      [Get('answers'), UseGuards({ canActivate: answer }), ok],
      [Get('placed'), UseGuards(authenticate, RateLimitGuard), ok],
      [Get('refused'), RateLimit(limiterOf('0/hour')), ok],
    )
    const { statuses } = await start(t, { limits: api, key: (request) => request.user?.id }, [routes])
    assert.deepEqual(await statuses('/false', '/answers', '/placed', '/refused'), [403, 401, 401, 429])
    assert.equal(used(api), 3)
    assert.deepEqual(await statuses('/false', '/false'), [403, 429])
  })

  test(`${platform}: a key may be anything that a guard puts on the request or the response`, async (t) => {
    const keys = [
      (request) => (request.raw ?? request).ctx.uid ?? request.ip,
      (request) => (request.raw ?? request).ctx.map.get('uid'),
      (request) => ('user' in request ? request.user.id : null),
      (request) => (Object.hasOwn(request, 'user') ? request.user.id : null),
      (request, response) => response.locals?.uid,
    ]
    const limiters = keys.map(() => limiterOf('1/hour'))
    const remember = {
      canActivate(context) {
        const [request, response] = context.getArgs()
        const { ctx } = request.raw ?? request
        ctx.map.set('uid', (ctx.uid = (response.locals ??= {}).uid = request.user.id))
        return true
      },
    }
    const limits = keys.map((key, index) => RateLimit(limiters[index], { key }))
    const setUp = (app) => app.use((request, response, next) => ((request.ctx = { map: new Map() }), next()))
    const { statuses } = await start(t, {}, guarded(UseGuards(remember), ...limits), { setUp })
    assert.deepEqual(await statuses('/?user=a', '/?user=b', '/?user=a'), [200, 200, 429])
    for (const limiter of limiters) assert.deepEqual(keysOf(limiter), ['a', 'b'])
  })

  test(`${platform}: a key may be a user that a guard keeps outside the request`, async (t) => {
    const [storage, users] = [new AsyncLocalStorage(), new WeakMap()]
    const keys = [
      () => storage.getStore().user?.id,
      () => storage.getStore().user.id,
      (request) => users.get(request)?.id,
    ]
    const limiters = keys.map(() => limiterOf('1/hour'))
    const remember = {
      canActivate(context) {
        const request = context.getArgByIndex(0)
        users.set(request, (storage.getStore().user = request.user))
        return true
      },
    }
    const limits = keys.map((key, index) => RateLimit(limiters[index], { key }))
    const setUp = (app) => app.use((request, response, next) => storage.run({}, next))
    const { statuses } = await start(t, {}, guarded(UseGuards(remember), ...limits), { setUp })
    assert.deepEqual(await statuses('/?user=a', '/?user=b', '/?user=a', '/'), [200, 200, 429, 401])
    for (const limiter of limiters) assert.deepEqual(keysOf(limiter), [CLIENT, 'a', 'b'])
  })

  test(`${platform}: a key of null, and a skip that gives nothing, don't wait for the guards`, async (t) => {
    const { statuses } = await start(
      t,
      { limits: limiterOf('1/hour'), key: () => null, skip() {} },
      guarded(),
    )
    assert.deepEqual(await statuses('/', '/?user=a'), [401, 429])
  })

  test(`${platform}: RateLimitGuard puts the limits after a guard that keeps its user elsewhere`, async (t) => {
    const api = limiterOf('1/hour')
    let user = 'guest'
    const guards = UseGuards({ canActivate: () => Boolean((user = 'ada')) }, RateLimitGuard)
    const { get } = await start(t, { limits: api, key: () => user }, [controller([], [Get(), guards, ok])])
    await get()
    assert.deepEqual(keysOf(api), ['ada'])
  })

  test(`${platform}: the module's, a controller's and a handler's limits add up, unless skipped`, async (t) => {
    const limiters = ['module', 'controller', 'handler'].map((name) => limiterOf('9/hour', name))
    const { statuses } = await start(t, { limits: limiters[0] }, [
      controller(
        [RateLimit(limiters[1])],
        [Get('all'), RateLimit(limiters[2]), ok],
        [Get('own'), SkipRateLimit(), RateLimit(limiters[2], { cost: 3 }), ok],
        [Get('plain'), ok],
      ),
      controller([SkipRateLimit()], [Get('free'), ok]),
    ])
    assert.deepEqual(await statuses('/all', '/own', '/plain', '/free'), [200, 200, 200, 200])
    assert.deepEqual(limiters.map(used), [2, 2, 4])
  })

  test(`${platform}: a decorator has the module's options, and a refusal is an HttpException`, async (t) => {
    const api = limiterOf('1/hour')
    const filter = {
      catch: (error, host) =>
        host
          .getArgByIndex(1)
          .status(error instanceof HttpException ? 418 : 500)
          .send(error.message),
    }
    const { get } = await start(
      t,
      { trustedProxies: 1, message: 'Slow down.' },
      [controller([UseFilters(filter)], [Get(':id'), RateLimit(api, { perRoute: true }), ok])],
      { setUp: (app) => app.setGlobalPrefix('v1').enableCors({ exposedHeaders: 'X-Own' }) },
    )
    const sent = { 'X-Forwarded-For': '203.0.113.7', Origin: 'https://shop.example' }
    await get('/v1/1', sent)
    const { status, body, headers } = await get('/v1/2', sent)
    assert.deepEqual([status, keysOf(api)], [418, ['/v1/:id|203.0.113.7']])
    assert.match(body, /Slow down/)
    assert.match(headers.get('Access-Control-Expose-Headers'), /^X-Own, .*Retry-After/)
  })

  test(`${platform}: if every proxy is trusted, the client is the nearest hop`, async (t) => {
    const api = limiterOf('1/hour')
    const { get } = await start(t, { limits: api }, [controller([], [Get(), ok])], { trustProxy: true })
    await get('/', { 'X-Forwarded-For': '198.51.100.1, 203.0.113.7' })
    assert.deepEqual(keysOf(api), ['203.0.113.7'])
  })

  test(`${platform}: an exception is a failure, whatever a filter makes of it`, async (t) => {
    const filter = UseFilters({
      catch: (error, host) =>
        host
          .getArgByIndex(1)
          .status(error.status ?? 200)
          .send(''),
    })
    const options = { limits: limiterOf('1/hour'), count: 'failed' }
    const { statuses } = await start(t, options, [controller([filter], [Get(), () => assert.fail()])])
    assert.deepEqual(await statuses('/', '/'), [200, 429])
  })
}

test('a missing module or a bad option fails the start, and says why', async () => {
  const create = async (metadata) => createApp(metadata, await PLATFORMS.express())
  const controllers = [controller([], [Get(), RateLimit(limiterOf('1/hour')), ok])]
  await assert.rejects(create({ controllers }), /RateLimitModule\.forRoot\(\)/)
  await assert.rejects(create({ imports: [RateLimitModule.forRoot({ ttl: 60 })] }), /'ttl' is not an option/)
  await assert.rejects(create({ imports: [RateLimitModule.forRoot({ key: ok })] }), /no limits for key/)
  assert.throws(() => RateLimit('5/minute'), { name: 'ConfigError' })
})

test("forRootAsync's factory is given providers", async (t) => {
  const config = {
    module: class Config {},
    providers: [{ provide: 'rules', useValue: '1/hour' }],
    exports: ['rules'],
  }
  const useFactory = async (rules) => ({ limits: limiterOf(rules) })
  const imports = [RateLimitModule.forRootAsync({ imports: [config], inject: ['rules'], useFactory })]
  const app = await createApp(
    { imports, controllers: [controller([], [Get(), ok])] },
    await PLATFORMS.express(),
  )
  t.after(() => app.close())
  assert.deepEqual(
    await clientOf((await app.listen(0, CLIENT)).address().port).statuses('/', '/'),
    [200, 429],
  )
})

test("the manual's example limits each user", () => {
  const manual = readFileSync(new URL('../../../docs/guides/nestjs.md', import.meta.url), 'utf8')
  const guard = `class AuthGuard {
    canActivate(context) {
      const request = context.switchToHttp().getRequest()
      return Boolean((request.user = { id: request.query.user }))
    }
  }`
  const requests = `for (const user of ['ada', 'bob', 'ada']) {
    console.log('status', String((await fetch((await app.getUrl()) + '/reports?user=' + user)).status))
  }
  process.exit()`
  const example = /```ts\n(.*?)```/s.exec(manual)[1].replace(/^import { AuthGuard }.*/m, guard)
  const compilerOptions = { experimentalDecorators: true, module: 'ESNext', target: 'ES2022' }
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--input-type=module'], {
    input: ts.transpileModule(example + requests, { compilerOptions }).outputText,
    cwd: new URL('.', import.meta.url),
    env: { ...process.env, SLUICEGATE_STORE: 'memory://', PORT: '0' },
    encoding: 'utf8',
  })
  assert.equal(status, 0, stderr)
  assert.deepEqual(stdout.match(/(?<=^status )\d+/gm), ['200', '200', '429'])
})
