test 'a failed store answers by the policy' do
  Server.open('redis') do |redis|
    store = Sluicegate::Store.new(redis.url('on_error=raise'))
    api = Sluicegate::Limiter.new('api', '5/hour', store: store)
    lease = Sluicegate::InFlightLimiter.new('work', 1, store: store).acquire('a')
    attempt = api.attempt('a')
    redis.kill

    assert_raises(Sluicegate::StoreError, 'redis://') { api.consume('a') }
    assert_raises(Sluicegate::StoreError, 'redis://') { lease.renew }
    assert_raises(Sluicegate::StoreError, 'redis://') { api.set_override('9/hour', key: 'a') }
    assert_equal [nil, nil], [lease.release, attempt.succeed]
    allowed = Sluicegate::Limiter.new('api', '5/hour', store: store, on_error: :allow).consume('a')
    denied = Sluicegate::InFlightLimiter.new('work', 1, store: store, on_error: 'deny').acquire('a')
    assert_equal [:ok, true], [allowed.reason, allowed.degraded?]
    assert_equal [:store_error, true], [denied.reason, denied.degraded?]
  end
end
