# A forced panic, and flat memory. Run it under target/failing-clock.so, after a file that sets CALLS.

test 'a panic is an exception, and the count is intact' do
  api = Sluicegate::Limiter.new('api', '5/hour')
  slots = Sluicegate::InFlightLimiter.new('slots', 1)
  api.consume('a')
  [-> { api.consume('a') }, -> { api.wait('a') }, -> { slots.acquire('a') }].each do |call|
    File.open(Sluicegate::Store.new.url.sub('shared://', '') << '.trigger', 'w').close
    pause(0.01)
    assert_raises(Sluicegate::Error, 'Sluicegate has a bug', &call)
  end
  assert_equal [3, true], [api.consume('a').remaining, slots.acquire('a').allowed?]
end

# As for a request of a customer who has a billing day of their own.
def bill(number)
  date = [1900 + (number % 299), 10 + (number % 3), 10 + (number % 20)]
  rules = "5000/month align=Europe/Berlin from=#{date.join('-')}"
  Sluicegate::Limiter.new('plan', rules).tap(&:overrides).attempt(number % 50, &:succeed)
end

# Ten calls a round.
def work(calls)
  (calls / 10).times do |round|
    key = round % 50
    roomy = Sluicegate::Limiter.new('roomy', '1000000000/day token_bucket')
    roomy.consume(key).headers
    roomy.usage(key)
    Sluicegate.consume_all([[roomy, key], [roomy, 'all']])
    roomy.wait(key)
    Sluicegate::InFlightLimiter.new('slots', 100).acquire(key).release
    assert_raises(Sluicegate::ConfigError, 'cost') { roomy.consume(key, -1) }
  end
end

def resident
  GC.start
  File.read('/proc/self/status').split('RssAnon:').last.to_i * 1024
end

test 'memory is flat' do
  work(50_000)
  1000.times { |number| bill(number) }
  before = resident
  work(CALLS)
  (CALLS / 10).times { |number| bill(number) }
  growth = resident - before
  puts "#{CALLS} calls: #{growth} bytes"
  assert_equal true, growth < 500_000, "#{growth} bytes being little"
end

Check.run({})
