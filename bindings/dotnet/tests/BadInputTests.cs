namespace Sluicegate.Tests;

internal static class BadInputTests
{
    public static async Task ABadCostCountsNothing(Store store, Api api)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        limiter.Consume("a");
        foreach (long cost in new[] { -1, long.MinValue, 1_000_000_000_001, long.MaxValue })
        {
            foreach (Func<Task> call in api.WithCost(limiter, "a", cost))
            {
                await Assert.ThrowsAsync<ConfigException>($"not {cost}", call);
            }
        }

        Assert.Equal(1, limiter.Usage("a")[0].Used);
    }

    public static async Task AHugeKeyIsRefusedBeforeItIsCopied(Store store, Api api)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        Key key = new byte[100_000_000];
        long before = GC.GetAllocatedBytesForCurrentThread();
        Task refusal = Assert.ThrowsAsync<ConfigException>("64 KiB", () => api.Inspect(store, "api", key));
        Assert.True(GC.GetAllocatedBytesForCurrentThread() - before < 1_000_000);
        await refusal;
    }

    public static async Task ABadKeyCountsNothing(Store store, Api api)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        (Key, string)[] keys =
        [
            (default, "must not be null"),
            ((string)null!, "must not be null"),
            ((byte[])null!, "must not be null"),
            (new string('x', 65_537), "65537"),
            (new string('€', 30_000), "90000"),
            (new byte[65_537], "65537"),
            ("a\ud800", "lone surrogate at index 1"),
            ("\udc00a", "lone surrogate at index 0"),
            (new string('x', 999) + "\ud800", "lone surrogate at index 999"),
        ];
        foreach (var (key, cause) in keys)
        {
            Func<Task>[] calls =
            [
                .. api.WithKey(limiter, key),
                () => api.Inspect(store, "api", key),
                () => api.ConsumeAll(new(limiter, "good"), new(limiter, key)),
            ];
            foreach (Func<Task> call in calls)
            {
                await Assert.ThrowsAsync<ConfigException>(cause, call);
            }
        }

        Assert.True(!limiter.Keys().Any());
    }

    public static async Task ABadDurationOrTimeCountsNothing(Store store, Api api)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        (TimeSpan, string)[] durations =
            [(new(-1), "0 or more"), (TimeSpan.MinValue, "0 or more"), (TimeSpan.FromDays(367), "366 days")];
        foreach (var (duration, cause) in durations)
        {
            await Assert.ThrowsAsync<ConfigException>(cause, () => api.Reserve(limiter, "a", 1, duration));
            await Assert.ThrowsAsync<ConfigException>(cause, () => api.Wait(limiter, "a", 1, duration));
            await Assert.ThrowsAsync<ConfigException>(cause, () => api.Block(limiter, "a", duration));
        }

        await Assert.ThrowsAsync<ConfigException>("366 days", () => api.Block(limiter, "a", TimeSpan.MaxValue));
        await Assert.ThrowsAsync<ConfigException>("not -1", () => api.Refund(limiter, "a", 1, -1));
        Assert.Throws<ConfigException>("not -1", () => store.SetTime(-1));
        Assert.Throws<ConfigException>("0 or more", () => store.Advance(TimeSpan.FromSeconds(-1)));
        Assert.True(!limiter.Keys().Any());
    }

    public static async Task BadItemsCountNothing(Store store, Api api)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        using var elsewhere = new Limiter("api", "5/hour", "memory://");
        (LimitItem[], string)[] lists =
        [
            ([], "16"),
            (null!, "16"),
            ([.. Enumerable.Range(0, 17).Select(key => new LimitItem(limiter, key))], "16"),
            ([new(limiter, "a"), default], "limiter must not be null"),
            ([new(limiter, "a"), new(elsewhere, "b")], "store"),
            ([new(limiter, "a"), new(limiter, "a")], "same key"),
        ];
        foreach (var (items, cause) in lists)
        {
            await Assert.ThrowsAsync<ConfigException>(cause, () => api.ConsumeAll(items));
            await Assert.ThrowsAsync<ConfigException>(cause, () => api.WaitAll(items));
        }

        Assert.True(!limiter.Keys().Any());
    }

    public static void ABadSettingIsNamed()
    {
        (string?, string?, string, string)[] settings =
        [
            (null, "1/s", "memory://", "the name must not be null"),
            ("", "1/s", "memory://", "name"),
            ("a\0b", "1/s", "memory://", "NUL character at index 1 of the name"),
            ("api", null, "memory://", "the rule text must not be null"),
            ("api", "1/s\0; 2/day", "memory://", "NUL character at index 3 of the rule text"),
            ("api", "1/fortnight", "memory://", "fortnight"),
            ("api", "1/s", "", "not a store URL"),
            ("api", "1/s", "pigeon://", "pigeon"),
            ("api", "1/s", "memory://?colour=red", "colour"),
            ("api", "1/s", "memory://a\0b", "NUL character"),
            ("api", "1/s", "memory://\ud800", "lone surrogate at index 9 of the URL"),
        ];
        foreach (var (name, rules, url, cause) in settings)
        {
            Assert.Throws<ConfigException>(cause, () => new Limiter(name!, rules!, url).Dispose());
        }

        Assert.Throws<ConfigException>("the store must not be null", () => new Limiter("api", "1/s", (Store)null!).Dispose());
        Assert.Throws<ConfigException>("on_error", () => new Limiter("api", "1/s", "memory://", onError: (OnError)9).Dispose());
    }

    public static void AnAsyncTwinPutsItsErrorInTheTask(Store store)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        Task[] tasks =
        [
            limiter.ConsumeAsync(default).AsTask(),
            limiter.WaitAsync("a", -1).AsTask(),
            limiter.ResetAsync(default).AsTask(),
            Limiter.ConsumeAllAsync([]).AsTask(),
        ];
        Assert.True(tasks.All(task => task.Exception?.InnerException is ConfigException));
    }
}
