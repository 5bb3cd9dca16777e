namespace Sluicegate.Tests;

internal static class LoadingTests
{
    internal const string ProbeFlag = "--probe";

    // Stands in front of the real library: it has a reason of its own, and its peek reports a bug.
    private const string LaterLibrary = """
        #include <sluicegate.h>
        uint32_t sluicegate_abi_version(void) { return VERSION; }
        sluicegate_status sluicegate_limiter_consume(const sluicegate_limiter *limiter, const char *key, size_t length,
                                                     int64_t cost, sluicegate_decision *decision, sluicegate_text **error) {
            if (decision->size != sizeof *decision) return SLUICEGATE_CONFIG_ERROR;
            sluicegate_status status = sluicegate_limiter_charge(limiter, key, length, cost, decision, error);
            decision->reason = 99;
            return status;
        }
        sluicegate_status sluicegate_limiter_peek(const sluicegate_limiter *limiter, const char *key, size_t length,
                                                  int64_t cost, sluicegate_decision *decision, sluicegate_text **error) {
            sluicegate_limiter_charge(limiter, key, length, -1, decision, error);
            return SLUICEGATE_INTERNAL_ERROR;
        }
        """;

    private static string Library => Files.InCheckout("target/release/libsluicegate.so");

    public static async Task WithoutItsOwnLibraryItGivesTheFixAndTheFixWorks()
    {
        string folder = Directory.CreateDirectory(Files.Temporary()).FullName;
        foreach (string file in Directory.GetFiles(AppContext.BaseDirectory, "Sluicegate.*"))
        {
            File.Copy(file, Path.Join(folder, Path.GetFileName(file)));
        }

        string message = await RunProbe("", folder);
        Assert.Contains("DllNotFoundException: Sluicegate can't load its own library", message);
        Assert.Contains("`make library`", message);
        Assert.Equal("Ok\nOk", await RunProbe(Library, folder));
    }

    public static async Task ANamedLibraryThatIsUnusableIsAnError()
    {
        string[] libraries =
            [Files.Temporary(), Files.TemporaryWith(".so", "text"), await Compile("int other;"), await Compile(version: 0)];
        string[] causes = ["Unable to load", "Unable to load", "sluicegate_abi_version", "It has ABI version 0"];
        foreach (var (library, cause) in libraries.Zip(causes))
        {
            string message = await RunProbe(library);
            Assert.Contains(
                $"DllNotFoundException: Sluicegate can't load \"{library}\", which SLUICEGATE_LIBRARY names", message);
            Assert.Contains(cause, message);
        }
    }

    public static async Task AnUnknownReasonIsKeptAndAnInternalErrorIsAnException()
    {
        Assert.Contains("99\nInvalidOperationException: the cost must be", await RunProbe(await Compile(version: 2)));
    }

    /// <summary>What the child process does.</summary>
    internal static int Probe()
    {
        try
        {
            using var limiter = new Limiter("api", "5/hour", "memory://");
            Console.WriteLine(limiter.Consume("a").Reason);
            Console.WriteLine(limiter.Peek("a").Reason);
        }
        catch (Exception error) when (error is DllNotFoundException or InvalidOperationException)
        {
            Console.WriteLine($"{error.GetType().Name}: {error.Message}");
        }

        return 0;
    }

    private static Task<string> RunProbe(string library, string? folder = null) =>
        Command.Run([Command.Sdk, Path.Join(folder ?? AppContext.BaseDirectory, "Sluicegate.Tests.dll"), ProbeFlag], library);

    private static Task<string> Compile(int version) =>
        Compile(
            LaterLibrary, $"-DVERSION={version}", $"-I{Files.InCheckout("include")}", Library, $"-Wl,-rpath,{Path.GetDirectoryName(Library)}");

    private static async Task<string> Compile(string source, params string[] options)
    {
        string library = Files.Temporary(".so");
        await Command.Run(["cc", "-shared", "-fPIC", "-o", library, Files.TemporaryWith(".c", source), .. options]);
        return library;
    }
}
