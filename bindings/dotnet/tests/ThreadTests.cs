namespace Sluicegate.Tests;

internal static class ThreadTests
{
    public static async Task RacingThreadsAreGrantedExactlyTheLimit(string url)
    {
        using var limiter = new Limiter("api", "5000/day", $"{url}?timeout=1m");
        using var start = new Barrier(8);
        int[] granted = await Task.WhenAll(Enumerable.Range(0, 8).Select(_ => Api.OnThread(() =>
        {
            start.SignalAndWait();
            return Enumerable.Range(0, 5000).Count(_ => limiter.Consume("a").Allowed);
        })));
        Assert.Equal(5000, granted.Sum());
    }

    public static async Task DisposingUnderRunningCallsLosesNoCount(string url)
    {
        using var store = new Store($"{url}?timeout=1m");
        using var witness = new Limiter("api", "1_000_000_000/day", store);
        using var limiter = new Limiter("api", "1_000_000_000/day", store);
        Task<long[]> callers = Task.WhenAll(Enumerable.Range(0, 4).Select(_ => Api.OnThread(() =>
        {
            long granted = 0;
            Assert.Throws<ObjectDisposedException>("", () =>
            {
                while (limiter.Consume("a").Allowed)
                {
                    granted++;
                }
            });
            return granted;
        })));
        SpinWait.SpinUntil(() => callers.IsCompleted || witness.Usage("a")[0].Used > 10_000);
        limiter.Dispose();
        Assert.Equal((await callers).Sum(), witness.Usage("a")[0].Used);
    }
}
