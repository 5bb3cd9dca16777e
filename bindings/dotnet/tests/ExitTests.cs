namespace Sluicegate.Tests;

internal static class ExitTests
{
    internal const string ChildFlag = "--exit";

    public static async Task AProcessExitsWithIdleConnections() => Assert.Equal("", await RunChild("idle", Stores.Redis.Url()));

    public static async Task AProcessExitsWhileAnswersArrive() => Assert.Equal("", await RunChild("busy", Stores.Redis.Url()));

    public static Task AProcessExitsWithoutWaitingForAFrozenServer() => Stores.Redis.WhileDown(async () =>
        Assert.Equal("", await RunChild("pending", Stores.Redis.Url("timeout=1m")).WaitAsync(TimeSpan.FromSeconds(40))));

    public static async Task AProcessThatExitsFreesItsSlots()
    {
        string url = Stores.Redis.Url("timeout=30s");
        Assert.Equal("Ok", await RunChild("holding", url));
        using var slots = new InFlightLimiter("exits", 1, url);
        using Lease lease = slots.Acquire("a");
        Assert.Equal(Reason.Ok, lease.Reason);
    }

    public static async Task ALastLineThatNoHandlerTakesGoesToStandardError()
    {
        foreach (string ending in new[] { "idle", "broken handler" })
        {
            string output = await RunChild(ending, OutageTests.WithPassword(Stores.Redis.Url("timeout=30s&on_error=deny")));
            Assert.Contains("sluicegate: error: the store redis://", output);
            Assert.Equal(1, output.Split('\n').Length);
        }
    }

    /// <summary>What the child process does.</summary>
    internal static async Task<int> Child(string ending, string url)
    {
        if (ending == "holding")
        {
            using var slots = new InFlightLimiter("exits", 1, url, lease: TimeSpan.FromHours(1));
            using Lease lease = await slots.AcquireAsync("a");
            Console.Write(lease.Reason);
            Environment.Exit(0);
        }

        using var limiter = new Limiter("api", "5/hour", url);
        if (ending == "broken handler")
        {
            StoreLog.Warning += line => throw new InvalidOperationException(line);
        }

        Task[] calls =
            [.. Enumerable.Range(0, ending is "busy" or "pending" ? 10_000 : 1).Select(key => limiter.ConsumeAsync(key).AsTask())];
        await (ending == "pending" ? Task.CompletedTask : calls[0]);
        return 0;
    }

    private static Task<string> RunChild(string ending, string url) => Command.Run(Command.Self(ChildFlag, ending, url));
}
