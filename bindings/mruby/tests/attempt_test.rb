def logins_on(store)
  Sluicegate::Limiter.new('login', '1/hour block=1m block_max=1d', store: store)
end

test_each_store 'an attempt fails when its block ends in any way, unless it has succeeded' do |store|
  logins = logins_on(store)
  assert_equal :welcome, (logins.attempt('right') { |attempt| attempt.succeed || :welcome })
  assert_equal true, logins.attempt('wrong', &:allowed?)
  assert_raises(RuntimeError, 'broken') { logins.attempt('raised') { raise 'broken' } }
  assert_equal :left, (Sluicegate.attempt_all([[logins, 'left']]) { break :left })
  reasons = %w[right wrong raised left].map { |key| logins.peek(key).reason }
  assert_equal %i[ok blocked blocked blocked], reasons
  record = store.inspect_record('login', 'wrong')
  assert_equal [60.0, nil], [record.last_block, record.overridden_by]
end

test_each_store "only an allowed attempt's first end does anything" do |store|
  logins = logins_on(store)
  first = logins.attempt('a')
  refused = logins.attempt('a')
  assert_equal [false, '3600'], [refused.allowed?, refused.decision.headers['Retry-After']]
  assert_equal [nil, nil, :limited], [refused.succeed, refused.fail, logins.peek('a').reason]
  assert_equal [nil, nil, :ok], [first.succeed, first.fail, logins.peek('a').reason]
  second = logins.attempt('a')
  assert_equal [nil, nil, :blocked], [second.fail, second.succeed, logins.peek('a').reason]
end

test_each_store 'a collected attempt has failed' do |store|
  logins = logins_on(store)
  attempts = Array.new(1) { logins.attempt('a') }
  GC.start
  assert_equal :limited, logins.peek('a').reason
  attempts.clear
  eventually('the block') { GC.start || logins.peek('a').reason == :blocked }
end

test 'an attempt on several limits has the decision of the one that decided' do
  logins = logins_on('memory://')
  clients = Sluicegate::Limiter.new('client', '20/hour', store: logins.store)
  attempt = Sluicegate.attempt_all([[clients, '::1', 2], [logins, 'a']])
  assert_equal '"login";q=1;w=3600', attempt.decision.headers['RateLimit-Policy']
  assert_equal [18, nil, 20], [clients.peek('::1').remaining, attempt.succeed, clients.peek('::1').remaining]
  assert_raises(Sluicegate::ConfigError, 'not nil') { logins.attempt(nil) { raise 'ran' } }
end
