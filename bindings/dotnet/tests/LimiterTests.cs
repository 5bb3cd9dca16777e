namespace Sluicegate.Tests;

internal static class LimiterTests
{
    public static void ADecisionSaysWhatWasTakenAndWhen(Store store)
    {
        using var limiter = new Limiter("api", "5/minute", store);
        store.SetTime(1_800_000_000_000_001);
        Decision taken = limiter.Consume("a", 4);
        Decision refused = limiter.Consume("a", 4);
        Assert.Equal((true, 4, 1_800_000_000_000_001, false), (taken.Allowed, taken.Cost, taken.At, taken.Degraded));
        Assert.Equal((false, 0), (refused.Allowed, refused.Cost));
        Assert.Contains("Allowed = False, Reason = Limited", refused.ToString());
    }

    public static async Task ADecisionAndALeaseNameTheLimiterThatDecided(Store store)
    {
        using Limiter wide = new("wide", "9/hour", store), narrow = new("narrow", "1/hour", store);
        LimitItem[] items = [new(wide, "a"), new(narrow, "a")];
        Assert.Equal(("wide", "narrow", ""), (wide.Consume("a").Limiter, Limiter.ConsumeAll(items).Limiter, default(Decision).Limiter));
        await using Attempt attempt = await Limiter.AttemptAllAsync(items);
        Assert.Equal(("narrow", "narrow"), (attempt.Decision.Limiter, (await Limiter.WaitAllAsync(items, TimeSpan.Zero)).Limiter));

        using var slots = new InFlightLimiter("slots", 1, store);
        using Lease held = slots.Acquire("a"), refused = await slots.AcquireAsync("a");
        Assert.Equal(("slots", "slots", false), (held.Limiter, refused.Limiter, refused.Allowed));
    }

    public static void AnItemFromAnInitializerCostsOne(Store store)
    {
        using var limiter = new Limiter("api", "5/minute", store);
        Assert.Equal(4, Limiter.ConsumeAll([new() { Limiter = limiter, Key = "a" }]).Remaining);
    }

    public static void AShadowLimiterCountsAndAllows(Store store)
    {
        using var limiter = new Limiter("api", "1/minute", store, shadow: true);
        limiter.Consume("a");
        Decision decision = limiter.Consume("a");
        Assert.Equal((true, true, Reason.Limited), (limiter.Shadow, decision.Allowed, decision.Reason));
    }

    public static async Task UsageAndRulesListEachRule(Store store, Api api)
    {
        using var limiter = new Limiter("api", "5/minute;  1/s   burst=7 queue=2", store);
        limiter.Consume("a", 2);
        IReadOnlyList<RuleUsage> usage = await api.Usage(limiter, "a");
        Assert.Equal(("api", store, 2), (limiter.Name, limiter.Store, usage.Count));
        Assert.Equal(("1/s burst=7 queue=2", 9), (limiter.Rules[1].Text, limiter.Rules[1].Limit));
        Assert.Equal(
            ("5/minute", 5, 2, 3, TimeSpan.FromMinutes(1)),
            (usage[0].Rule, usage[0].Limit, usage[0].Used, usage[0].Remaining, usage[0].ResetAfter));
    }

    public static void ADurationRoundsToTheNearestMicrosecond(Store store)
    {
        using var limiter = new Limiter("api", "5/minute", store);
        limiter.Block("down", new TimeSpan(14));
        limiter.Block("up", new TimeSpan(15));
        Assert.Equal(new TimeSpan(10), limiter.Peek("down").RetryAfter);
        Assert.Equal(new TimeSpan(20), limiter.Peek("up").RetryAfter);
    }
}
