using System.Text.Json;
using System.Text.Json.Nodes;

namespace Sluicegate.Tests;

internal static class ConformanceTests
{
    public static async Task EveryDecisionIsAsListed(Store store, Api api)
    {
        foreach (var (name, scenario, step, line) in Steps(store, "decisions"))
        {
            Decision? decision = await Run(store, api, name, scenario, step);
            Check(step, line, field => Field(decision!.Value, field));
        }
    }

    public static async Task EveryLeaseIsAsListed(Store store, Api api)
    {
        List<(string Name, string Id, Lease Lease)> leases = [];
        foreach (var (name, scenario, step, line) in Steps(store, "leases"))
        {
            var (id, op) = ((string)step["id"]!, (string?)step["op"]);
            if (op == "acquire")
            {
                using var limiter = new InFlightLimiter(
                    name, (long)(step["limit"] ?? scenario["limit"])!, store, Duration(step["lease"] ?? scenario["lease"]),
                    shadow: (bool?)step["shadow"] ?? false);
                leases.Add((name, id, await api.Acquire(limiter, (string?)step["key"] ?? "a", Duration(step["timeout"]))));
            }

            Lease lease = leases.Last(held => (held.Name, held.Id) == (name, id)).Lease;
            Task call = op switch
            {
                "acquire" => Task.CompletedTask,
                "renew" => api.Renew(lease),
                "release" => api.Release(lease),
                _ => throw new InvalidDataException($"{op} is not an operation"),
            };
            await call;
            Check(step, line, field => field == "live" ? ((Task<bool>)call).Result : Field(lease, field));
        }

        leases.ForEach(held => held.Lease.Dispose());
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

    /// <summary>Sets the store's clock for each step, and names each scenario's limiter.</summary>
    private static IEnumerable<(string Name, JsonNode Scenario, JsonNode Step, int Line)> Steps(Store store, string file)
    {
        JsonNode[] cases = Cases(file);
        var (scenario, name) = (cases[0], "");
        for (int line = 1; line <= cases.Length; line++)
        {
            JsonNode step = cases[line - 1];
            if (step["scenario"] is not null)
            {
                (scenario, name) = (step, $"scenario-{line}");
                continue;
            }

            store.SetTime((long)scenario["start"]! + (long)step["t"]!);
            yield return (name, scenario, step, line);
        }
    }

    private static void Check(JsonNode step, int line, Func<string, object?> read)
    {
        foreach (var (field, expected) in step["expect"]?.AsObject() ?? [])
        {
            Assert.Equal(expected?.ToJsonString() ?? "null", JsonSerializer.Serialize(read(field)), $"{field} on line {line}");
        }
    }

    private static async Task<Decision?> Run(Store store, Api api, string name, JsonNode scenario, JsonNode step)
    {
        List<Limiter> limiters = [];
        LimitItem Item(JsonNode node)
        {
            limiters.Add(new Limiter(name, (string)(node["rules"] ?? scenario["rules"])!, store));
            return new(limiters[^1], (string?)node["key"] ?? "a", (long?)node["cost"] ?? 1);
        }

        var (limiter, key, cost) = Item(step);
        Task call = (string?)step["op"] switch
        {
            "consume" => api.Consume(limiter, key, cost),
            "peek" => api.Peek(limiter, key, cost),
            "reserve" => api.Reserve(limiter, key, cost, Duration(step["max_wait"])),
            "charge" => api.Charge(limiter, key, cost),
            "refund" => api.Refund(limiter, key, cost, (long)scenario["start"]! + (long?)step["at"]),
            "block" => api.Block(limiter, key, Duration(step["duration"])),
            "reset" => api.Reset(limiter, key),
            "consume_all" => api.ConsumeAll([.. step["items"]!.AsArray().Select(item => Item(item!))]),
            "set_override" => api.SetOverride(limiter, Target(step), (string)step["limit"]!, step["duration"] is { } time ? Duration(time) : null),
            "remove_override" => api.RemoveOverride(limiter, Target(step)),
            "attempt" => End(api, (string?)step["ends"], await (step["items"] is JsonArray items
                ? api.AttemptAll([.. items.Select(item => Item(item!))])
                : cost == 1 ? api.Attempt(limiter, key) : api.AttemptAll(new LimitItem(limiter, key, cost)))),
            var other => throw new InvalidDataException($"{other} is not an operation"),
        };
        await call;
        limiters.ForEach(used => used.Dispose());
        return (call as Task<Decision>)?.Result;
    }

    private static OverrideTarget Target(JsonNode step) => (string?)step["kind"] switch
    {
        "key" => OverrideTarget.Key((string)step["pattern"]!),
        "network" => OverrideTarget.Network((string)step["pattern"]!),
        "prefix" => OverrideTarget.Prefix((string)step["pattern"]!),
        "all" => OverrideTarget.All,
        var other => throw new InvalidDataException($"{other} is not a kind of override"),
    };

    private static async Task<Decision> End(Api api, string? ending, Attempt attempt)
    {
        await (ending switch
        {
            "succeeded" => api.Succeed(attempt),
            "failed" => api.Fail(attempt),
            "abandoned" => api.Abandon(attempt),
            _ => throw new InvalidDataException($"{ending} is not an ending"),
        });
        return attempt.Decision;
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

    private static object Field(Lease lease, string field) => field switch
    {
        "allowed" => lease.Allowed,
        "reason" => Name(lease.Reason),
        "limit" => lease.Limit,
        "remaining" => lease.Remaining,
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
        anchor = rule.Anchor,
        block = Microseconds(rule.Block),
        block_max = Microseconds(rule.BlockMax),
    };

    private static string Canonical(JsonNode rules) => string.Join("; ", rules.AsArray().Select(rule => string.Join(' ',
        from field in rule!.AsObject()
        where field.Value is not null && field.Value.ToJsonString() != "0"
        orderby field.Key
        select $"{field.Key}={field.Value}")));

    private static string Name(Enum value) => JsonNamingPolicy.SnakeCaseLower.ConvertName(value.ToString());

    private static TimeSpan Duration(JsonNode? microseconds) => new(((long?)microseconds ?? 0) * TimeSpan.TicksPerMicrosecond);

    private static long? Microseconds(TimeSpan? duration) => duration?.Ticks / TimeSpan.TicksPerMicrosecond;
}
