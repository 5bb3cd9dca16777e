using Sluicegate.AspNetCore;

namespace Sluicegate.Tests;

internal static class OverrideTests
{
    private static readonly OverrideTarget s_acme = OverrideTarget.Key("acme");

    public static async Task OverridesAreListedInspectedAndRemoved(Store store, Api api)
    {
        using var limiter = new Limiter("api", "1/minute", store);
        var now = DateTimeOffset.FromUnixTimeSeconds(1_900_000_000);
        store.SetTime(1_900_000_000_000_000);
        await api.SetOverride(limiter, s_acme, "500/minute", TimeSpan.FromHours(6), "launch day ✓");
        OverrideTarget[] others = [OverrideTarget.Key(""), OverrideTarget.Network("10.0.0.0/8"), OverrideTarget.Prefix("trial:"), OverrideTarget.All];
        foreach (OverrideTarget target in others)
        {
            await api.SetOverride(limiter, target, "unlimited", Timeout.InfiniteTimeSpan);
        }

        IReadOnlyList<LimitOverride> listed = await api.GetOverrides(limiter);
        LimitOverride acme = listed.Single(it => it.Target == s_acme), all = listed.Single(it => it.Kind == OverrideKind.All);
        Assert.Equal(
            (OverrideKind.Key, "acme", "500/minute", "launch day ✓", now, now.AddHours(6)),
            (acme.Kind, acme.Pattern, acme.Limit, acme.Note, acme.SetAt, acme.ExpiresAt));
        Assert.Equal(("", "unlimited", "", null), (all.Pattern, all.Limit, all.Note, all.ExpiresAt));
        Assert.True(listed.Select(it => it.Target).ToHashSet().SetEquals(others.Append(s_acme)));
        limiter.Consume("acme");
        Assert.Equal(acme, (await api.Inspect(store, "api", "acme"))!.OverriddenBy);
        foreach (LimitOverride each in listed)
        {
            Assert.Equal((true, false), (await api.RemoveOverride(limiter, each.Target), await api.RemoveOverride(limiter, each.Target)));
        }

        Assert.Equal(null, store.Inspect("api", "acme")!.OverriddenBy);
    }

    public static async Task HeadersAndUsageFollowAnOverride(Store store, Api api)
    {
        static string Headers(Decision decision) => string.Concat(decision.Headers());

        using var limiter = new Limiter("api", "1/minute", store);
        await api.SetOverride(limiter, s_acme, "9/hour");
        Assert.Equal("[RateLimit-Policy, \"api\";q=9;w=3600][RateLimit, \"api\";r=8;t=3600]", Headers(await api.Consume(limiter, "acme")));

        await api.SetOverride(limiter, s_acme, "50/second; 5/day");
        const string Policy = "[RateLimit-Policy, \"api-0\";q=50;w=1, \"api-1\";q=5;w=86400]";
        using Attempt attempt = await api.Attempt(limiter, "acme");
        Decision[] decisions = [attempt.Decision, await api.ConsumeAll(new LimitItem(limiter, "acme")), await api.Wait(limiter, "acme")];
        Assert.Equal(
            string.Concat(Enumerable.Range(0, 3).Select(used => $"{Policy}[RateLimit, \"api-1\";r={4 - used};t=86400]")),
            string.Concat(decisions.Select(Headers)));
        Assert.Equal("50/second 5/day", string.Join(' ', (await api.Usage(limiter, "acme")).Select(usage => usage.Rule)));

        await api.SetOverride(limiter, s_acme, "0/minute");
        Assert.Contains("q=0;w=60", Headers(await api.Consume(limiter, "acme")));
        await api.SetOverride(limiter, s_acme, "unlimited");
        Assert.Equal(("", 0), (Headers(await api.Consume(limiter, "acme")), (await api.Usage(limiter, "acme")).Count));
    }

    public static async Task AnInFlightLimitIsOverriddenWithANumber(Store store, Api api)
    {
        using var slots = new InFlightLimiter("slots", 0, store);
        await api.SetOverride(slots, s_acme, 8);
        await slots.SetOverrideAsync(OverrideTarget.Key(42), "unlimited");
        using Lease lease = await api.Acquire(slots, "acme"), free = await api.Acquire(slots, "42");
        Assert.Equal((true, 8, 10_000), (lease.Allowed, lease.Limit, free.Limit));
        Assert.Equal("8", (await api.GetOverrides(slots)).Single(it => it.Pattern == "acme").Limit);
        Assert.True(await api.RemoveOverride(slots, s_acme));
        await Assert.ThrowsAsync<ConfigException>("-1", () => api.SetOverride(slots, s_acme, -1));
    }

    public static async Task ABadOverrideIsRefused(Api api)
    {
        using var limiter = new Limiter("api", "1/minute");
        await Assert.ThrowsAsync<ConfigException>("fortnite", () => api.SetOverride(limiter, s_acme, "1/fortnite"));
        await Assert.ThrowsAsync<ConfigException>("10.0.0.0/99", () => api.SetOverride(limiter, OverrideTarget.Network("10.0.0.0/99"), "1/s"));
        await Assert.ThrowsAsync<ConfigException>("duration", () => api.SetOverride(limiter, s_acme, "1/s", TimeSpan.Zero));
        await Assert.ThrowsAsync<ConfigException>("the note", () => api.SetOverride(limiter, s_acme, "1/s", note: "a\0b"));
        await Assert.ThrowsAsync<ConfigException>("the limit must not be null", () => api.SetOverride(limiter, s_acme, null!));
        await Assert.ThrowsAsync<ConfigException>("the target must not be null", () => api.RemoveOverride(limiter, null!));
        Assert.Throws<ConfigException>("must not be null", () => OverrideTarget.Prefix((string)null!));
        Assert.Equal(0, (await api.GetOverrides(limiter)).Count);
    }

    public static async Task AUserIsOverriddenByTheirKeyOnEveryRoute()
    {
        await using Site site = await Site.Limited(
            app => app.MapGet("/a", (HttpContext context) => $"{context.GetSluicegateDecision()!.Value.Headers()[0]}").RequireSluicegatePolicy("api"),
            options => options.Policies["api"] = new() { PerUser = true, PerRoute = true, Limits = { new() { Rules = "1/minute", Name = "api" } } },
            HeaderLogin.Add);
        using var limiter = new Limiter("api", "1/minute", site.Services.GetRequiredService<Store>());
        limiter.SetOverride(OverrideTarget.Key("user:7"), "3/hour");
        string text = await site.Text("/a as sub=7");
        Assert.Contains("RateLimit-Policy: \"api\";q=3;w=3600\n", text);
        Assert.Contains("[RateLimit-Policy, \"api\";q=3;w=3600]", text);
        Assert.Equal("200 200 429", await site.Statuses("/a as sub=7", "/a as sub=8", "/a as sub=8"));
    }
}
