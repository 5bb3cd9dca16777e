namespace Sluicegate.Tests;

internal static class WaitTests
{
    public static async Task AWaitMovesAManualClock(Store store, Api api)
    {
        using var limiter = new Limiter("api", "1/year", store);
        long at = limiter.Consume("a").At;
        foreach (TimeSpan? endless in new TimeSpan?[] { null, Timeout.InfiniteTimeSpan, TimeSpan.MaxValue })
        {
            Decision decision = await api.Wait(limiter, "a", 1, endless);
            at += 365 * 86_400_000_000;
            Assert.Equal((true, at), (decision.Allowed, decision.At));
        }
    }

    public static async Task ATimeoutThatIsTooShortIsARefusal(string url, Api api)
    {
        using var limiter = new Limiter("api", "1/day", url);
        limiter.Consume("a");
        Assert.Equal(Reason.Limited, (await api.Wait(limiter, "a", 1, TimeSpan.FromHours(1))).Reason);
        Assert.Equal(Reason.TooLarge, (await api.Wait(limiter, "a", 2)).Reason);
    }

    public static async Task AWaitOnTheRealClockEndsInAnAdmission(string url, Api api)
    {
        using var limiter = new Limiter("api", "1/30ms", url);
        long first = limiter.Consume("a").At;
        Decision decision = await api.Wait(limiter, "a");
        Assert.True(decision.Allowed && decision.At >= first + 30_000);
    }

    public static async Task WaitAllGivesTheDecidingItem(Store store, Api api)
    {
        using var wide = new Limiter("wide", "9/day", store);
        using var narrow = new Limiter("narrow", "1/hour", store);
        narrow.Consume("a");
        Decision decision = await api.WaitAll([new(wide, "a", 2), new(narrow, "a")]);
        Assert.Equal((true, 1), (decision.Allowed, decision.Index));
        Assert.Contains("narrow", decision.Headers()[0].Value);
        Assert.Equal(2, wide.Usage("a")[0].Used);
    }

    // A cost above the burst is counted before its wait.
    public static async Task CancellingRefundsEveryReservation(string url, Api api)
    {
        using var store = new Store(url);
        using var bucket = new Limiter("bucket", "1/100days queue=1", store);
        using var log = new Limiter("log", "5/day", store);
        Func<CancellationToken, Task>[] waits =
        [
            token => api.Wait(bucket, "a", 2, token: token),
            token => api.WaitAll([new(log, "a"), new(bucket, "a", 2)], token: token),
        ];
        foreach (var start in waits)
        {
            using var source = new CancellationTokenSource();
            Task wait = start(source.Token);
            SpinWait.SpinUntil(() => wait.IsCompleted || bucket.Usage("a")[0].Used == 2);
            Assert.True(!wait.IsCompleted);

            await source.CancelAsync();
            await Assert.ThrowsAsync<OperationCanceledException>("", () => wait);
            Assert.Equal((0, 0), (bucket.Usage("a")[0].Used, log.Usage("a")[0].Used));
        }
    }

    public static async Task WaitersGoByPriorityAndThenByArrival(string url)
    {
        using var limiter = new Limiter("api", "1/100ms", url);
        limiter.Block("a", TimeSpan.FromHours(1));
        Task<Decision>[] waits = [.. ((int[])[0, 0, 5, -1]).Select(priority => limiter.WaitAsync("a", priority: priority).AsTask())];
        await Task.Delay(200);
        await limiter.ResetAsync("a");
        Decision[] decisions = await Task.WhenAll(waits);
        Assert.Equal("2 0 1 3", string.Join(' ', Enumerable.Range(0, 4).OrderBy(index => decisions[index].At)));
    }

    public static void ACancelledTokenCountsNothing(Store store)
    {
        using var limiter = new Limiter("api", "5/hour", store);
        var token = new CancellationToken(canceled: true);
        limiter.Consume("a");
        using var slots = new InFlightLimiter("api", 2, store);
        using Lease lease = slots.Acquire("a");
        Task[] tasks = [.. Api.StartEveryTwin(limiter, slots, lease, token), store.StatsAsync(token).AsTask()];
        Assert.True(tasks.All(task => task.IsCanceled));
        Assert.Throws<OperationCanceledException>("", () => limiter.Wait("a", cancellationToken: token));
        Assert.Throws<OperationCanceledException>("", () => slots.Acquire("a", cancellationToken: token).Dispose());
        Assert.Equal((4, true), (limiter.Peek("a").Remaining, Slots.IsFree(slots)));
    }
}
