test_each_store 'a decision gives its fields and headers' do |store|
  api = Sluicegate::Limiter.new('api', '1/minute', store: store)
  store.time = 1_800_000_000_000_001.0
  first = api.consume('a')
  assert_equal [true, false, 1], [first.allowed?, first.degraded?, first.cost]
  assert_equal 1_800_000_000_000_001.0, first.at
  store.advance(0.5)
  refusal = api.consume('a')
  assert_equal [false, :limited, 59.5], [refusal.allowed?, refusal.reason, refusal.to_h[:retry_after]]
  assert_equal %w[RateLimit RateLimit-Policy Retry-After], refusal.headers.keys.sort
  assert_equal %w[60 0], refusal.headers(:legacy).values_at('Retry-After', 'X-RateLimit-Remaining')
  assert_equal true, refusal.inspect.start_with?('#<Sluicegate::Decision allowed=false, reason=:limited')
end

test_each_store 'a decision names the limiter that decided' do |store|
  wide = Sluicegate::Limiter.new('wide', '9/minute', store: store)
  narrow = Sluicegate::Limiter.new(:narrow, '1/minute', store: store)
  items = [[wide, 'a'], [narrow, 'a']]
  alone = [wide.consume('a'), wide.peek('a'), wide.wait('a'), wide.attempt('a', &:decision)]
  assert_equal ['wide'] * 4, alone.map(&:limiter)
  together = [Sluicegate.consume_all(items), Sluicegate.wait_all(items, timeout: 0)]
  together << Sluicegate.attempt_all(items, &:decision)
  assert_equal ['narrow'] * 3, (together.map { |decision| decision.dup.to_h[:limiter] })
end

test_each_store 'the largest counts are exact' do |store|
  api = Sluicegate::Limiter.new('api', '1_000_000_000_000/day fixed_window', store: store)
  decision = api.consume('a', 5e11 + 1)
  assert_equal 5e11 - 1, decision.remaining
  api.refund('a', decision.cost, at: decision.at)
  assert_equal 1e12, api.peek('a').remaining
end

test_each_store 'usage and a record describe a key' do |store|
  api = Sluicegate::Limiter.new('api', '5/hour', store: store)
  assert_equal nil, store.inspect_record('api', 'a')
  at = api.consume('a', 2).at
  api.block('a', 1.5)
  usage = api.usage('a').first
  assert_equal ['5/hour', 5, 2, 3600.0], [usage.rule, usage.limit, usage.used, usage.reset_after]
  record = store.inspect_record('api', 'a')
  assert_equal at + 1_500_000, record.blocked_until
  sections = record.sections.map { |it| [it.algorithm, it.period, it.used, it.limit, it.aligned?] }
  assert_equal [['sliding_log', 3600.0, 2, 5, false]], sections
  assert_equal [nil, 0], [store.ping, store.stats.degraded]
end

test_each_store 'a wait lasts until the call fits, or is refused' do |store|
  api = Sluicegate::Limiter.new('api', '1/minute', store: store)
  start = api.consume('a').at
  assert_equal :limited, api.wait('a', timeout: 59).reason
  assert_equal start + 6e7, api.wait('a').at
  assert_equal :limited, Sluicegate.wait_all([[api, 'a']], timeout: 0).reason
  assert_equal start + 1.2e8, Sluicegate.wait_all([[api, 'a']], timeout: Float::INFINITY).at
end

test_each_store "a group's headers are those of the deciding item" do |store|
  site = Sluicegate::Limiter.new('site', '100/minute', store: store)
  user = Sluicegate::Limiter.new('user', '2/minute', store: store)
  decision = Sluicegate.consume_all([[site, :all], [user, 42, 2]])
  assert_equal [1, true], [decision.index, decision.headers['RateLimit-Policy'].include?('q=2;')]
end

test 'a key is any bytes, a symbol or an integer' do
  api = Sluicegate::Limiter.new('api', '5/hour', store: 'memory://')
  ["a\0b", "\xff", '', :name, 42, '42'].each { |key| api.consume(key) }
  api.block('name', 60)
  assert_equal ['', '42', "a\0b", 'name', "\xff"], api.keys.sort
  blocked = []
  api.keys(blocked: true) { |key| blocked << key }
  assert_equal [['name'], 5], [blocked, api.store.stats.records]
end

test 'a setting may be part of a longer string' do
  text = "#{' ' * 100}5/hour and more"
  api = Sluicegate::Limiter.new(:api, text[0, 106], store: 'memory://')
  assert_equal ['api', 5, 115], [api.name, api.rules.first.count, text.size]
end

test 'a shadow limiter counts and allows' do
  limiter = Sluicegate::Limiter.new('api', '1/hour', store: 'memory://', shadow: true)
  decision = limiter.consume('a', 2)
  assert_equal true, limiter.shadow?
  assert_equal [true, :too_large, nil], [decision.allowed?, decision.reason, decision.retry_after]
end

test 'only a trusted proxy names the client' do
  assert_equal '10.0.0.1', Sluicegate.client_key('10.0.0.1', '203.0.113.7')
  proxies = %w[::1 10.0.0.0/8]
  assert_equal '203.0.113.7', Sluicegate.client_key('10.0.0.1', '203.0.113.7', trusted_proxies: proxies)
  assert_equal '10.0.0.1', Sluicegate.client_key('10.0.0.1', nil, trusted_proxies: [])
  assert_equal '2001:db8:0:100::/56', Sluicegate.client_key('2001:db8:0:1ff::1')
end

test 'interpreters of one process count together' do
  source = "Sluicegate::Limiter.new('apart', '5/hour', store: 'memory://apart').consume('a').remaining"
  assert_equal %w[4 3], [evaluate_apart([source]), evaluate_apart([source])]
end
