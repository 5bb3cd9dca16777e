# Each call is a process of its own, which counts in `file`.
def metrics_after_a_call(file)
  script = 'Sluicegate::Limiter.new(:api, "1/day", store: "memory://").consume(1); puts Sluicegate.metrics'
  `echo '#{script}' | SLUICEGATE_METRICS=#{file} target/mruby/tests /dev/stdin`
end

test "the metrics add up the machine's processes" do
  file = `mktemp`.chomp
  begin
    labels = 'limiter="api",kind="rate",reason="ok",shadow="false",degraded="false"'
    lines = Array.new(2) { metrics_after_a_call(file).split("\n").find { |line| line.include?(labels) } }
    assert_equal [1, 2].map { |count| "sluicegate_decisions_total{#{labels}} #{count}" }, lines
  ensure
    File.delete(file)
  end
end
