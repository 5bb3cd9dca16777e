namespace Sluicegate.Tests;

internal static class LifetimeTests
{
    public static async Task ADisposedLimiterThrowsAndKeepsItsCounts(Store store, Api api)
    {
        var limiter = new Limiter("api", "5/hour", store);
        Decision decision = limiter.Consume("a");
        limiter.Dispose();
        using var next = new Limiter("api", "5/hour", store);
        limiter.Dispose();

        foreach (Func<Task> call in api.WithKey(limiter, "a"))
        {
            await Assert.ThrowsAsync<ObjectDisposedException>("Sluicegate.Limiter", call);
        }

        Assert.Throws<ObjectDisposedException>("Sluicegate.Limiter", () => _ = limiter.Keys().Any());
        Assert.Throws<ObjectDisposedException>("Sluicegate.Limiter", () => decision.Headers());
        Assert.Equal(3, next.Consume("a").Remaining);
    }

    public static void ADisposedStoreThrowsAndItsLimitersGoOn(Store store)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        store.Dispose();
        Action[] calls =
        [
            store.Ping,
            () => store.Stats(),
            () => store.Inspect("api", "a"),
            () => store.Advance(TimeSpan.Zero),
            () => store.SetTime(1),
            () => new Limiter("api", "5/hour", store).Dispose(),
        ];
        foreach (Action call in calls)
        {
            Assert.Throws<ObjectDisposedException>("Sluicegate.Store", call);
        }

        Assert.Equal(4, limiter.Consume("a").Remaining);
    }

    public static void ALimiterClosesTheStoreThatItOpened(string url)
    {
        var limiter = new Limiter("api", "5/hour", url);
        limiter.Store.Ping();
        limiter.Dispose();
        Assert.Throws<ObjectDisposedException>("Sluicegate.Store", limiter.Store.Ping);
    }

    public static void CollectingAFailedLimiterClosesNoOther(Store store)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        Assert.Throws<ConfigException>("often", () => new Limiter("api", "often", store).Dispose());
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Assert.Equal(4, limiter.Consume("a").Remaining);
    }
}
