# A small test harness. Files add tests, and the last file runs them.
module Check
  OPTIONS = 'clock=manual&on_error=raise'.freeze

  @tests = []
  @store_tests = []

  class << self
    attr_reader :tests, :store_tests

    # Each of `urls` makes the URL of an empty store from its options.
    def run(urls)
      outcomes = tests.map { |name, test| passes?(name, &test) }
      urls.each do |kind, url|
        store_tests.each do |name, test|
          outcomes << passes?("#{name} (#{kind})") { test.call(Sluicegate::Store.new(url.call(OPTIONS))) }
        end
      end
      report outcomes
    end

    def report(outcomes)
      puts "#{outcomes.count(true)} passed, #{outcomes.count(false)} failed"
      raise 'some tests failed' unless outcomes.all?
    end

    def passes?(name)
      yield
      true
    rescue StandardError => e
      puts "FAILED: #{name}: #{e.inspect}", e.backtrace.first(4).join("\n")
      false
    end
  end
end

def test(name, &block)
  Check.tests << [name, block]
end

# The block gets an empty store under a manual clock.
def test_each_store(name, &block)
  Check.store_tests << [name, block]
end

def assert_equal(expected, actual, where = 'the value')
  raise "#{where} is #{actual.inspect}, not #{expected.inspect}" unless expected == actual
end

# Gives the exception.
def assert_raises(type, words)
  yield
rescue type => e
  raise "#{e.message.inspect} lacks #{words.inspect}" unless e.message.include?(words)

  e
else
  raise "no #{type} says #{words.inspect}"
end

def eventually(what)
  deadline = Time.now + 30
  until yield
    raise "#{what} never came" if Time.now > deadline

    pause(0.01)
  end
end

def pause(seconds)
  IO.select([], [], [], seconds)
end
