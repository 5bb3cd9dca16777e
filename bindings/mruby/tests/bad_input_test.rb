def refuses(cases)
  cases.each { |words, call| assert_raises(Sluicegate::ConfigError, words, &call) }
end

test 'a bad argument is quoted, and changes no count' do
  api = Sluicegate::Limiter.new('api', '5/hour', store: 'memory://')
  api.consume('a')
  refuses 'the key must be a String, a Symbol or an Integer, not nil' => -> { api.consume(nil) },
          '64 KiB' => -> { api.consume('k' * 70_000) },
          '-1' => -> { api.consume('a', -1) },
          '1.5' => -> { api.charge('a', 1.5) },
          '"2"' => -> { api.refund('a', '2') },
          '1970' => -> { api.refund('a', at: -1) },
          'NaN' => -> { api.block('a', Float::NAN) },
          '-0.5' => -> { api.reserve('a', max_wait: -0.5) },
          '366 days' => -> { api.wait('a', timeout: 1e9) },
          'fancy' => -> { api.peek('a').headers(:fancy) },
          'manual' => -> { api.store.advance(1) }
  assert_equal 1, api.usage('a').first.used
end

test 'a bad item is quoted, and changes no count' do
  api = Sluicegate::Limiter.new('api', '5/hour', store: 'memory://')
  refuses 'an Array, not nil' => -> { Sluicegate.consume_all(nil) },
          '["api", "b"]' => -> { Sluicegate.consume_all([[api, 'a'], %w[api b]]) },
          'not nil' => -> { Sluicegate.consume_all([[api, 'a'], [api, 'b', nil]]) },
          '1 to 16' => -> { Sluicegate.consume_all([]) },
          '17' => -> { Sluicegate.wait_all(Array.new(17) { |key| [api, key] }) }
  assert_equal [], api.keys
end

test 'a bad setting is quoted' do
  store = Sluicegate::Store.new('memory://')
  refuses 'floppy' => -> { Sluicegate::Store.new('floppy://') },
          'not Array' => -> { Sluicegate::Limiter.new('api', ['1/s'], store: store) },
          'NUL' => -> { Sluicegate::Limiter.new('api', "1/s\0 burst=5", store: store) },
          'maybe' => -> { Sluicegate::Limiter.new('api', '1/s', store: store, on_error: :maybe) },
          'nonsense' => -> { Sluicegate.client_key('::1', trusted_proxies: 'nonsense') },
          '10001' => -> { Sluicegate::InFlightLimiter.new('work', 10_001, store: store) },
          '"30s"' => -> { Sluicegate::InFlightLimiter.new('work', 1, store: store, max_hold: '30s') },
          'lease' => -> { Sluicegate::InFlightLimiter.new('work', 1, store: store, lease: 0) }
end

test 'a bad id or timeout takes no slot' do
  work = Sluicegate::InFlightLimiter.new('work', 1, store: 'memory://')
  refuses "the request's id" => -> { work.acquire_for(nil, 'a') },
          '1 to 256 bytes' => -> { work.release_for('') },
          '-1' => -> { work.acquire('a', timeout: -1) }
  assert_equal true, work.acquire('a').allowed?
end

test 'a lease refuses a handle of another type' do
  [nil, 7, 'text', Sluicegate::Store.new('memory://').__handle].each do |handle|
    lease = Sluicegate::Lease.new({}, handle)
    assert_raises(TypeError, 'expected') { lease.renew }
    assert_raises(TypeError, 'expected') { lease.release }
  end
end

test 'a copy outlives its original' do
  copy = Sluicegate::Limiter.new('api', '5/hour', store: 'memory://').dup
  GC.start
  assert_equal 4, copy.consume('a').remaining
end
