using System.Globalization;
using System.Runtime.InteropServices;

namespace Sluicegate.Tests;

internal static class MemoryTests
{
    internal const string ChildFlag = "--workload";

    private const int CallsInRound = 10;

    public static async Task MemoryIsFlat()
    {
        bool isSoak = Environment.GetEnvironmentVariable("SOAK") == "1";
        (string, int)[] runs =
            [($"{Stores.Url("shared")}?size=1MB", isSoak ? 10_000_000 : 300_000), (Stores.Redis.Url(), isSoak ? 300_000 : 20_000)];
        foreach (var (url, calls) in runs)
        {
            // Code that is compiled again later would pass for a leak.
            string[] command = ["env", "DOTNET_TieredCompilation=0", .. Command.Self(ChildFlag, url, $"{calls}")];
            long growth = long.Parse(await Command.Run(command), CultureInfo.InvariantCulture);
            Console.WriteLine($"     {calls} calls: {growth} bytes");
            Assert.True(growth < 400_000);
        }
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
            if (key == 0)
            {
                Assert.Throws<ConfigException>("cost", () => roomy.Consume(key, -1));
            }
        }
    }

    private static long Heaps()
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
