using System.Reflection;
using System.Runtime.InteropServices;

namespace Sluicegate.Interop;

/// <summary>Finds the native library: the file that SLUICEGATE_LIBRARY names, or else the one beside the assembly.</summary>
internal static class Loader
{
    public const string Library = "libsluicegate";

    private const string Variable = "SLUICEGATE_LIBRARY";

    // A failure is not remembered, so a later call tries again.
    private static readonly Lazy<nint> s_library = new(Load, LazyThreadSafetyMode.PublicationOnly);

    public static nint Resolve(string name, Assembly assembly, DllImportSearchPath? searchPath) =>
        name == Library ? s_library.Value : 0;

    private static unsafe nint Load()
    {
        string? path = Environment.GetEnvironmentVariable(Variable);
        string source = string.IsNullOrEmpty(path)
            ? $"its own library for {RuntimeInformation.RuntimeIdentifier}"
            : $"\"{path}\", which {Variable} names";
        try
        {
            nint library = string.IsNullOrEmpty(path)
                ? NativeLibrary.Load(Library, typeof(Loader).Assembly, DllImportSearchPath.AssemblyDirectory)
                : NativeLibrary.Load(path);
            uint version = ((delegate* unmanaged<uint>)NativeLibrary.GetExport(library, "sluicegate_abi_version"))();
            return version >= Native.AbiVersion
                ? library
                : throw new BadImageFormatException(
                    $"It has ABI version {version}, and this assembly needs {Native.AbiVersion} or later.");
        }
        catch (Exception error) when (error is DllNotFoundException or BadImageFormatException or EntryPointNotFoundException)
        {
            throw new DllNotFoundException(
                $"Sluicegate can't load {source}. Set {Variable} to the full path of a library for this system, which "
                + $"`make library` builds in a checkout of Sluicegate. The cause: {error.Message}",
                error);
        }
    }
}
