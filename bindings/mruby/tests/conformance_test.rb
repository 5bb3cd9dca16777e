# The cases in tests/conformance.
module Conformance
  DURATIONS = %i[retry_after reset_after delay period block block_max].freeze
  RULE_DEFAULTS = { burst: 0, queue: 0, block: 0, block_max: 0, align: nil, anchor: nil }.freeze

  class << self
    def cases(file)
      lines = File.read("tests/conformance/#{file}").split("\n")
      raise "#{file} is empty" if lines.empty?

      lines.each_with_index.map do |line, index|
        parse_json(line).merge(where: "#{file}:#{index + 1}")
      end
    end

    # Yields each step on top of its scenario's settings, once the clock is set.
    def each_step(file, store)
      scenario = nil
      cases(file).each_with_index do |line, index|
        next scenario = line.merge(name: "scenario-#{index}", key: 'a', leases: {}) if line[:scenario]

        step = scenario.merge(line)
        store.time = step[:start] + step[:t]
        compare(step, yield(step))
      end
    end

    def compare(step, answer)
      step.fetch(:expect, {}).each do |field, expected|
        actual = answer.is_a?(Hash) ? answer[field] : read(answer, field)
        assert_equal expected, actual, "#{step[:where]}: #{field}"
      end
    end

    def read(report, field)
      value = report.send(field == :allowed ? :allowed? : field)
      return (value * 1e6).round if value && DURATIONS.include?(field)

      value.is_a?(Symbol) ? value.to_s : value
    end

    def item(step, store)
      [Sluicegate::Limiter.new(step[:name], step[:rules], store: store), step[:key], step.fetch(:cost, 1)]
    end

    def decide(step, store)
      items = step.fetch(:items, [{}]).map { |each| item(step.merge(each), store) }
      case step[:op]
      when 'consume_all' then Sluicegate.consume_all(items)
      when 'attempt' then attempt(step, items)
      when 'set_override', 'remove_override' then override(step, items.first.first)
      else operate(step, *items.first)
      end
    end

    def attempt(step, items)
      Sluicegate.attempt_all(items) do |attempt|
        attempt.succeed if step[:ends] == 'succeeded'
        attempt.fail if step[:ends] == 'failed'
        attempt.decision
      end
    end

    def override(step, limiter)
      target = { step[:kind].to_sym => step[:kind] == 'all' || step[:pattern] }
      return limiter.remove_override(**target) if step[:op] == 'remove_override'

      limiter.set_override(step[:limit], **target.merge(duration: step[:duration] && (step[:duration] / 1e6)))
    end

    def operate(step, limiter, key, cost)
      case step[:op]
      when 'reserve' then limiter.reserve(key, cost, max_wait: step[:max_wait] / 1e6)
      when 'refund' then limiter.refund(key, cost, at: step[:at] && (step[:start] + step[:at]))
      when 'block' then limiter.block(key, step[:duration] / 1e6)
      when 'reset' then limiter.reset(key)
      else limiter.send(step[:op], key, cost)
      end
    end

    def acquire(step, store)
      options = { lease: step[:lease] / 1e6, shadow: step[:shadow], store: store }
      limiter = Sluicegate::InFlightLimiter.new(step[:name], step[:limit], **options)
      limiter.acquire(step[:key], timeout: step.fetch(:timeout, 0) / 1e6)
    end

    def compare_rule(rule, expected, where)
      assert_equal expected[:refill] == 'step', rule.stepped?, where
      fields = RULE_DEFAULTS.merge(expected).reject { |field, _| field == :refill }
      compare({ expect: fields, where: where }, rule)
    end
  end
end

test_each_store 'every rule text is read as listed' do |store|
  Conformance.cases('rules.jsonl').each do |line|
    read = -> { Sluicegate::Limiter.new('rules', line[:text], store: store).rules }
    next assert_raises(Sluicegate::ConfigError, line[:error_quotes], &read) if line[:error_quotes]

    rules = read.call
    assert_equal line[:rules].size, rules.size, line[:where]
    rules.zip(line[:rules]).each { |rule, expected| Conformance.compare_rule(rule, expected, line[:where]) }
  end
end

test_each_store 'every decision is as listed' do |store|
  Conformance.each_step('decisions.jsonl', store) { |step| Conformance.decide(step, store) }
end

test_each_store 'every lease is as listed' do |store|
  Conformance.each_step('leases.jsonl', store) do |step|
    leases = step[:leases]
    next leases[step[:id]] = Conformance.acquire(step, store) if step[:op] == 'acquire'

    { live: leases.fetch(step[:id]).send(step[:op]) }
  end
end
