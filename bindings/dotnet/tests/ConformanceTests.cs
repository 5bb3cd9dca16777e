using System.Text.Json;
using System.Text.Json.Nodes;

namespace Sluicegate.Tests;

internal static class ConformanceTests
{
    public static async Task EveryDecisionIsAsListed(Store store, Api api)
    {
        JsonNode[] cases = Cases("decisions");
        var (scenario, name) = (cases[0], "");
        for (int line = 1; line <= cases.Length; line++)
        {
            JsonNode step = cases[line - 1];
            if (step["scenario"] is not null)
            {
                (scenario, name) = (step, $"scenario-{line}");
                continue;
            }

            Decision? decision = await Run(store, api, name, scenario, step);
            foreach (var (field, expected) in step["expect"]?.AsObject() ?? [])
            {
                Assert.Equal(
                    expected?.ToJsonString() ?? "null", JsonSerializer.Serialize(Field(decision!.Value, field)), $"{field} on line {line}");
            }
        }
    }

    public static void EveryRuleTextIsReadAsListed(Store store)
    {
        foreach (JsonNode listed in Cases("rules"))
        {
            string text = (string)listed["text"]!;
            if ((string?)listed["error_quotes"] is string quoted)
            {
                Assert.Throws<ConfigException>(quoted, () => new Limiter("rules", text, store).Dispose());
                continue;
            }

            using var limiter = new Limiter("rules", text, store);
            Assert.Equal(
                Canonical(listed["rules"]!), Canonical(JsonSerializer.SerializeToNode(limiter.Rules.Select(Fields))!), text);
        }
    }

    private static JsonNode[] Cases(string name)
    {
        JsonNode[] cases =
            [.. File.ReadLines(Files.InCheckout($"tests/conformance/{name}.jsonl")).Select(line => JsonNode.Parse(line)!)];
        Assert.True(cases.Length > 0);
        return cases;
    }

    private static async Task<Decision?> Run(Store store, Api api, string name, JsonNode scenario, JsonNode step)
    {
        List<Limiter> limiters = [];
        LimitItem Item(JsonNode node)
        {
            limiters.Add(new Limiter(name, (string)(node["rules"] ?? scenario["rules"])!, store));
            return new(limiters[^1], (string?)node["key"] ?? "a", (long?)node["cost"] ?? 1);
        }

        TimeSpan Duration(string field) => new((long)step[field]! * TimeSpan.TicksPerMicrosecond);
        long? Time(string field) => (long)scenario["start"]! + (long?)step[field];

        store.SetTime(Time("t")!.Value);
        var (limiter, key, cost) = Item(step);
        Task call = (string?)step["op"] switch
        {
            "consume" => api.Consume(limiter, key, cost),
            "peek" => api.Peek(limiter, key, cost),
            "reserve" => api.Reserve(limiter, key, cost, Duration("max_wait")),
            "charge" => api.Charge(limiter, key, cost),
            "refund" => api.Refund(limiter, key, cost, Time("at")),
            "block" => api.Block(limiter, key, Duration("duration")),
            "reset" => api.Reset(limiter, key),
            "consume_all" => api.ConsumeAll([.. step["items"]!.AsArray().Select(item => Item(item!))]),
            var other => throw new InvalidDataException($"{other} is not an operation"),
        };
        await call;
        limiters.ForEach(used => used.Dispose());
        return (call as Task<Decision>)?.Result;
    }

    private static object? Field(Decision decision, string field) => field switch
    {
        "reason" => Name(decision.Reason),
        "rule" => decision.Rule,
        "limit" => decision.Limit,
        "remaining" => decision.Remaining,
        "retry_after" => Microseconds(decision.RetryAfter),
        "reset_after" => Microseconds(decision.ResetAfter),
        "delay" => Microseconds(decision.Delay),
        "index" => decision.Index,
        _ => throw new InvalidDataException($"{field} is not a field"),
    };

    private static object Fields(Rule rule) => new
    {
        count = rule.Count,
        period = Microseconds(rule.Period),
        algorithm = Name(rule.Algorithm),
        burst = rule.Burst,
        queue = rule.Queue,
        refill = rule.Stepped ? "step" : null,
        align = rule.Align,
        block = Microseconds(rule.Block),
    };

    private static string Canonical(JsonNode rules) => string.Join("; ", rules.AsArray().Select(rule => string.Join(' ',
        from field in rule!.AsObject()
        where field.Value is not null && field.Value.ToJsonString() != "0"
        orderby field.Key
        select $"{field.Key}={field.Value}")));

    private static string Name(Enum value) => JsonNamingPolicy.SnakeCaseLower.ConvertName(value.ToString());

    private static long? Microseconds(TimeSpan? duration) => duration?.Ticks / TimeSpan.TicksPerMicrosecond;
}
