using System.Globalization;
using System.Runtime.InteropServices;

namespace Sluicegate.Tests;

internal static class MemoryTests
{
    internal const string ChildFlag = "--workload";

    private const int CallsInRound = 15;

    // No two limiters have the same one, not even across the warm-up.
    private static DateTime s_billingDay = new(2030, 1, 31);

    public static async Task MemoryIsFlat()
    {
        bool isSoak = Environment.GetEnvironmentVariable("SOAK") == "1";
        (string, int)[] runs =
            [($"{Stores.Url("shared")}?size=1MB", isSoak ? 10_000_000 : 300_000), (Stores.Redis.Url(), isSoak ? 300_000 : 20_000)];
        foreach (var (url, calls) in runs)
        {
            long growth = await GrowthOf(ChildFlag, url, $"{calls}");
            Console.WriteLine($"     {calls} calls: {growth} bytes");
            Assert.True(growth < 400_000);
        }
    }

    /// <summary>Runs a child that prints its growth.</summary>
    internal static async Task<long> GrowthOf(params string[] arguments)
    {
        // Code that is compiled again later would pass for a leak, and so would malloc's caches as they fill. The compiler's cache
        // would hide one as it is freed.
        string[] command =
            ["env", "DOTNET_TieredCompilation=0", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0", "DOTNET_JitHostMaxSlabCache=0", .. Command.Self(arguments)];
        return long.Parse(await Command.Run(command), CultureInfo.InvariantCulture);
    }

    /// <summary>What the child process does: it prints by how many bytes the managed and the native heap grew.</summary>
    internal static async Task<int> Child(string url, int calls)
    {
        await Work(url, 5000);
        long before = Heaps();
        await Work(url, calls);
        Console.WriteLine(Heaps() - before);
        return 0;
    }

    private static async Task Work(string url, int calls)
    {
        using var store = new Store(url);
        using var tight = new Limiter("tight", "1/day", store);
        using var slots = new InFlightLimiter("slots", 100, store);
        for (int round = 0; round < calls / CallsInRound; round++)
        {
            int key = round % 50;
            using var roomy = new Limiter("roomy", "1000000000/day token_bucket", store);
            roomy.Consume(key).Headers();
            roomy.Usage(key);
            Limiter.ConsumeAll([new(roomy, key), new(tight, key)]);
            await tight.ConsumeAsync(key);
            await roomy.WaitAsync(key);
            await (await slots.AcquireAsync(key)).DisposeAsync();
            await (await roomy.AttemptAsync(key)).SucceedAsync();
            roomy.Attempt(key).Dispose();

            s_billingDay = s_billingDay.AddMinutes(1);
            using var monthly = new Limiter("monthly", $"5000/month align=Europe/Berlin from={s_billingDay:s}", store);
            monthly.Consume(key).Headers();
            if (key == 0)
            {
                await roomy.SetOverrideAsync(OverrideTarget.Key(1), "2000000000/day token_bucket", note: "launch day");
                roomy.GetOverrides();
                Assert.Throws<ConfigException>("cost", () => roomy.Consume(key, -1));
            }
        }
    }

    internal static long Heaps()
    {
        GC.Collect();
        GC.WaitForPendingFinalizers();
        return GC.GetTotalMemory(forceFullCollection: true) + MallocInfo().InUse;
    }

    [DllImport("libc", EntryPoint = "mallinfo2")]
    [DefaultDllImportSearchPaths(DllImportSearchPath.SafeDirectories)]
    private static extern Heap MallocInfo();

    [StructLayout(LayoutKind.Explicit, Size = 80)]
    private readonly record struct Heap([field: FieldOffset(56)] long InUse);
}
