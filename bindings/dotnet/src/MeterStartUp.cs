using System.Reflection;
using System.Runtime.CompilerServices;

namespace Sluicegate;

/// <summary>Chooses when to publish the <see cref="ProcessMeter"/>, which takes longer than all the rest of a first decision.</summary>
/// <remarks>
/// A listener in the process needs the assembly of System.Diagnostics.Metrics, so the meter can wait until something loads that.
/// A tool such as dotnet-counters loads nothing, so the meter waits no longer than a second. This class must name no type of that assembly.
/// </remarks>
internal static class MeterStartUp
{
    private const int MaxDelayMilliseconds = 1000;

    private static int s_isScheduled;
    private static int s_isPublished;

    /// <summary>Only the first call does anything.</summary>
    public static void Schedule()
    {
        if (Interlocked.Exchange(ref s_isScheduled, 1) != 0)
        {
            return;
        }

        // Native AOT loads no assemblies, and has nothing to compile.
        if (!RuntimeFeature.IsDynamicCodeSupported)
        {
            Publish();
            return;
        }

        AppDomain.CurrentDomain.AssemblyLoad += OnAssemblyLoad;
        if (Array.Exists(AppDomain.CurrentDomain.GetAssemblies(), HasMeters))
        {
            Publish();
        }
        else
        {
            // A timer would take longer to start than a thread does.
            new Thread(PublishLater) { IsBackground = true, Name = "Sluicegate meter" }.UnsafeStart();
        }
    }

    private static bool HasMeters(Assembly assembly) =>
        assembly.FullName?.StartsWith("System.Diagnostics.DiagnosticSource,", StringComparison.Ordinal) == true;

    private static void OnAssemblyLoad(object? sender, AssemblyLoadEventArgs loaded)
    {
        if (HasMeters(loaded.LoadedAssembly))
        {
            Publish();
        }
    }

    private static void PublishLater()
    {
        Thread.Sleep(MaxDelayMilliseconds);
        Publish();
    }

    private static void Publish()
    {
        if (Interlocked.Exchange(ref s_isPublished, 1) == 0)
        {
            AppDomain.CurrentDomain.AssemblyLoad -= OnAssemblyLoad;
            ProcessMeter.Publish();
        }
    }
}
