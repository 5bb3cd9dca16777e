test_each_store 'an override is set, listed and removed' do |store|
  api = Sluicegate::Limiter.new('api', '1/minute', store: store)
  now = api.consume('acme').at
  assert_equal nil, api.set_override('5/minute', key: :acme, duration: 1.5, note: 'launch day')
  api.set_override('unlimited', network: '10.0.0.0/8')
  api.set_override('3/minute', prefix: 'trial:')
  api.set_override('0/minute', all: true)
  assert_equal [5, 1e12, 3, 0], (%w[acme 10.1.2.3 trial:7 other].map { |key| api.consume(key).limit })

  listed = api.overrides.map { |it| [it.kind, it.pattern, it.limit, it.note, it.set_at, it.expires_at] }
  assert_equal [['key', 'acme', '5/minute', 'launch day', now, now + 1_500_000],
                ['network', '10.0.0.0/8', 'unlimited', '', now, nil],
                ['prefix', 'trial:', '3/minute', '', now, nil], ['all', '', '0/minute', '', now, nil]], listed
  assert_equal 'launch day', store.inspect_record('api', 'acme').overridden_by.note
  assert_equal [true, false], [api.remove_override(all: true), api.remove_override(prefix: 'acme')]
  assert_equal 1, api.consume('other').limit
end

test_each_store 'an in-flight override is a number, or unlimited' do |store|
  work = Sluicegate::InFlightLimiter.new('work', 0, store: store)
  work.set_override(2, key: 42)
  work.set_override(:unlimited, key: '')
  assert_equal [2, true], [work.acquire('42', &:limit), work.acquire('', &:allowed?)]
  assert_equal %w[unlimited 2], work.overrides.map(&:limit)
  assert_equal [true, :too_large], [work.remove_override(key: 42), work.acquire(42).reason]
end

test_each_store 'headers and usage follow an override' do |store|
  api = Sluicegate::Limiter.new('api', '1/minute', store: store)
  { '5/hour' => ['"api";q=5;w=3600', '"api";r=4;t=3600', [5]],
    '9/s; 2/day' => ['"api-0";q=9;w=1, "api-1";q=2;w=86400', '"api-1";r=1;t=86400', [9, 2]],
    '0/minute' => ['"api";q=0;w=60', '"api";r=0;t=0', [0]],
    'unlimited' => [nil, nil, []] }.each do |limit, expected|
    api.set_override(limit, key: 'a')
    headers = api.consume('a').headers
    assert_equal expected, [headers['RateLimit-Policy'], headers['RateLimit'], api.usage('a').map(&:limit)]
  end
  api.block('a', 30)
  assert_equal({ 'Retry-After' => '30' }, api.consume('a').headers)
end

test 'a bad override is quoted, and changes nothing' do
  api = Sluicegate::Limiter.new('api', '5/hour', store: 'memory://')
  refuses 'exactly one of key:, network:, prefix: and all: true, not none' => -> { api.set_override('1/s') },
          'not key and all' => -> { api.set_override('1/s', key: 'a', all: true) },
          'not network and prefix' => -> { api.remove_override(network: '::/0', prefix: 'a') },
          'not none' => -> { api.remove_override(key: nil, all: false) },
          '"false"' => -> { api.set_override('1/s', all: 'false') },
          'key must be a String, a Symbol or an Integer, not false' => -> { api.remove_override(key: false) },
          'fortnight' => -> { api.set_override('1/fortnight', key: 'a') },
          'the limit must be' => -> { api.set_override(nil, key: 'a') },
          '"intranet"' => -> { api.set_override('1/s', network: 'intranet') },
          '"6h"' => -> { api.set_override('1/s', key: 'a', duration: '6h') }
  assert_equal [], api.overrides
end
