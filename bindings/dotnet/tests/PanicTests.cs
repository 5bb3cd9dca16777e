namespace Sluicegate.Tests;

internal static class PanicTests
{
    internal const string ChildFlag = "--panic";

    public static async Task APanicIsAnExceptionAndTheCountIsIntact()
    {
        string[] environment = ["env", $"LD_PRELOAD={Files.InCheckout("target/failing-clock.so")}", $"PANIC_TRIGGER={Files.Temporary()}"];
        foreach (string url in new[] { Stores.Url("shared"), Stores.Redis.Url() })
        {
            Assert.Contains("panicked", await Command.Run([.. environment, .. Command.Self(ChildFlag, url)]));
        }
    }

    /// <summary>What the child process does.</summary>
    internal static async Task<int> Child(string url)
    {
        using var limiter = new Limiter("api", "5/hour", url);
        using var slots = new InFlightLimiter("slots", 1, url);
        Func<Task>[] calls =
        [
            () => Task.FromResult(limiter.Consume("a")),
            () => Task.FromResult(limiter.Wait("a")),
            () => slots.AcquireAsync("a").AsTask(),
        ];
        await limiter.ConsumeAsync("a");
        foreach (Func<Task> call in calls)
        {
            await File.WriteAllTextAsync(Environment.GetEnvironmentVariable("PANIC_TRIGGER")!, "");
            await Task.Delay(10);
            await Assert.ThrowsAsync<InvalidOperationException>("Sluicegate has a bug", call);
        }

        using Lease lease = await slots.AcquireAsync("a");
        Assert.Equal((3, true), ((await limiter.ConsumeAsync("a")).Remaining, lease.Allowed));
        return 0;
    }
}
