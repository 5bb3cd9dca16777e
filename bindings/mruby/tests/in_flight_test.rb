def one_slot(store, options = {})
  Sluicegate::InFlightLimiter.new('downloads', 1, **options.merge(store: store))
end

def free?(limiter, key = 'a')
  lease = limiter.acquire(key)
  lease.release
  lease.allowed?
end

test_each_store 'a block holds its slot until it ends, in any way' do |store|
  downloads = one_slot(store)
  assert_equal [0, false], (downloads.acquire('a') { |lease| [lease.remaining, free?(downloads)] })
  assert_raises(RuntimeError, 'broken') { downloads.acquire('a') { raise 'broken' } }
  assert_equal :left, (downloads.acquire('a') { break :left })
  assert_equal true, free?(downloads)
end

test_each_store 'a refused block does not run' do |store|
  downloads = one_slot(store)
  downloads.acquire('a') do |lease|
    error = assert_raises(Sluicegate::LimitExceeded, 'limit of 1') { downloads.acquire('a') { raise 'ran' } }
    assert_equal [:limited, false], [error.lease.reason, free?(downloads)]
    assert_equal %w[downloads downloads], [lease.limiter, error.lease.limiter]
  end
end

test_each_store 'a request takes one slot for a key, and frees all of its own' do |store|
  downloads = one_slot(store)
  assert_equal [true] * 3, (%w[a a b].map { |key| downloads.acquire_for('first', key).allowed? })
  GC.start
  assert_equal [:limited, nil], [downloads.acquire_for('second', 'a').reason, downloads.release_for('second')]
  assert_equal [0, nil], [one_slot(store).release_for('first'), downloads.release_for('first')]
  assert_equal [true, true], [free?(downloads), free?(downloads, 'b')]
end

test_each_store "a request's lease can be renewed, and released early" do |store|
  downloads = one_slot(store)
  lease = downloads.acquire_for(7, 'a')
  assert_equal 'downloads', lease.limiter
  assert_equal [true, nil, false], [lease.renew, lease.release, lease.renew]
  downloads.acquire('a') { assert_equal [nil, false], [downloads.release_for(7), free?(downloads)] }
end

test_each_store 'a collected lease is released' do |store|
  downloads = one_slot(store)
  leases = Array.new(1) { downloads.acquire('a') }
  GC.start
  assert_equal false, free?(downloads)
  leases.clear
  eventually('the release') { GC.start || free?(downloads) }
end

test "closing an interpreter releases its leases, but not a request's" do
  downloads = one_slot('memory://closing')
  evaluate_apart([<<-RUBY])
    downloads = Sluicegate::InFlightLimiter.new('downloads', 1, store: 'memory://closing')
    $leases = [downloads.acquire('a'), downloads.acquire_for('closing', 'b')]
  RUBY
  assert_equal [true, false], [free?(downloads), free?(downloads, 'b')]
  assert_equal 0, downloads.release_for('closing')
end

test 'a held lease runs out after max_hold' do
  downloads = one_slot('memory://', lease: 0.05, max_hold: 0.1)
  assert_equal ['downloads', 1, 'memory://'], [downloads.name, downloads.limit, downloads.store.url]
  lease = downloads.acquire('a')
  assert_equal [true, false], [downloads.acquire('a', timeout: 20).allowed?, lease.renew]
end
