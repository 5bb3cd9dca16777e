using System.Text;

namespace Sluicegate.Interop;

/// <summary>Copies a text that the library has handed over, and frees it.</summary>
internal static class NativeText
{
    public static string TakeString(nint text) => Encoding.UTF8.GetString(TakeBytes(text));

    public static KeyValuePair<string, string>[] TakeHeaders(nint text) => Array.ConvertAll(
        TakeString(text).Split("\r\n", StringSplitOptions.RemoveEmptyEntries),
        static line =>
        {
            string[] parts = line.Split(": ", 2);
            return KeyValuePair.Create(parts[0], parts[1]);
        });

    public static unsafe byte[] TakeBytes(nint text)
    {
        try
        {
            return new ReadOnlySpan<byte>((byte*)Native.TextData(text), checked((int)Native.TextLength(text))).ToArray();
        }
        finally
        {
            Native.TextFree(text);
        }
    }
}
