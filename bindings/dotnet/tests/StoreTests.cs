namespace Sluicegate.Tests;

internal static class StoreTests
{
    public static async Task AUrlOpensTheSameCountsAgain(string url, Api api)
    {
        using var store = new Store($"{url}?size=1MB");
        using var first = new Limiter("api", "5/hour", store);
        using var second = new Limiter("api", "5/hour", $"{url}?size=1MB");
        first.Consume("a");
        await api.Ping(store);
        StoreStats stats = await api.Stats(store);
        Assert.Equal((url, 3), (store.Url, second.Consume("a").Remaining));
        Assert.Equal((0, 1, 1 << 20), (stats.Degraded, stats.Records, stats.Size));
        Assert.True(stats.BytesUsed > 0);
    }

    public static void TheDefaultStoreIsTheOneInTheEnvironment(string url)
    {
        string? before = Environment.GetEnvironmentVariable("SLUICEGATE_STORE");
        try
        {
            Environment.SetEnvironmentVariable("SLUICEGATE_STORE", url);
            using var limiter = new Limiter("api", "5/hour");
            Assert.Equal(url, limiter.Store.Url);

            Environment.SetEnvironmentVariable("SLUICEGATE_STORE", "pigeon://");
            Assert.Throws<ConfigException>("in SLUICEGATE_STORE", () => new Store().Dispose());
        }
        finally
        {
            Environment.SetEnvironmentVariable("SLUICEGATE_STORE", before);
        }
    }

    public static async Task InspectListsARecordUntilItExpires(Store store, Api api)
    {
        var now = DateTimeOffset.FromUnixTimeSeconds(1_800_000_000);
        using var limiter = new Limiter("api", "5/hour align=UTC", store);
        store.SetTime(1_800_000_000_000_000);
        limiter.Consume("a", 2);
        Assert.Equal(null, store.Inspect("api", "a")!.BlockedUntil);
        limiter.Block("a", TimeSpan.FromMinutes(5));

        StoreRecord record = (await api.Inspect(store, "api", "a"))!;
        RecordSection section = record.Sections.Single();
        Assert.Equal(now.AddMinutes(5), record.BlockedUntil);
        Assert.Equal(
            (Algorithm.FixedWindow, true, false, TimeSpan.FromHours(1), 2, now.AddHours(1)),
            (section.Algorithm, section.Aligned, section.Stepped, section.Period, section.Used, section.ExpiresAt));
        Assert.Equal(5, section.Limit);

        store.Advance(TimeSpan.FromHours(1));
        Assert.Equal(null, await api.Inspect(store, "api", "a"));
    }

    public static void ARealClockCannotBeMoved(string url)
    {
        using var store = new Store(url);
        Assert.Throws<ConfigException>("clock=manual", () => store.Advance(TimeSpan.FromSeconds(1)));
    }

    public static async Task AFullStoreAnswersByEachLimitersPolicy(Api api)
    {
        using var store = new Store($"shared://{Files.Temporary()}?size=64KB&on_error=deny");
        using var denying = new Limiter("api", "5/hour", store);
        using var allowing = new Limiter("api", "5/hour", store, onError: OnError.Allow);
        using var local = new Limiter("api", "5/hour", store, onError: OnError.Local);
        using var raising = new Limiter("api", "5/hour", store, onError: OnError.Raise);
        int key = Enumerable.Range(0, 100_000).First(key => denying.Consume(key).Degraded);

        static (Reason, bool, long) Brief(Decision decision) => (decision.Reason, decision.Degraded, decision.Remaining);
        Assert.Equal((Reason.StoreError, true, 0), Brief(await api.Consume(denying, key)));
        Assert.Equal((Reason.Ok, true, 0), Brief(await api.Consume(allowing, key)));
        Assert.Equal((Reason.Ok, true, 4), Brief(await api.Consume(local, key)));
        await Assert.ThrowsAsync<StoreException>("full", () => api.Consume(raising, key));
        await Assert.ThrowsAsync<StoreException>("full", () => api.Wait(raising, key));
        Assert.Equal(4, store.Stats().Degraded);
    }

    public static void AForeignFileIsRefusedAndLeftAlone()
    {
        string content = new('x', 100_000), foreign = Files.TemporaryWith("", content);
        Assert.Throws<ConfigException>("is not a Sluicegate file", () => new Store($"shared://{foreign}").Dispose());
        Assert.Equal(content, File.ReadAllText(foreign));
    }

    public static void ADamagedFileIsSetAsideAndKeepsItsCounts()
    {
        var (whole, cut) = (Files.Temporary(), Files.Temporary());
        using var before = new Limiter("api", "1/hour", $"shared://{whole}?size=64KB");
        Assert.True(before.Consume("a").Allowed);
        File.WriteAllBytes(cut, File.ReadAllBytes(whole)[..20_000]);
        using var after = new Limiter("api", "1/hour", $"shared://{cut}");
        Assert.Equal((Reason.Limited, true), (after.Consume("a").Reason, File.Exists($"{cut}.damaged")));
    }
}
