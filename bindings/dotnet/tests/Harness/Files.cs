using System.Reflection;

namespace Sluicegate.Tests;

/// <summary>Paths in the checkout, and temporary ones.</summary>
internal static class Files
{
    private static readonly Lazy<DirectoryInfo> s_temporary = new(() => Directory.CreateTempSubdirectory("sluicegate-"));

    public static string InCheckout(string path) =>
        Assembly.GetExecutingAssembly().GetCustomAttributes<AssemblyMetadataAttribute>()
            .Single(item => item.Key == "Checkout").Value + path;

    public static string Temporary(string extension = "") =>
        Path.Join(s_temporary.Value.FullName, $"{Guid.NewGuid():N}{extension}");

    public static string TemporaryWith(string extension, string text)
    {
        string path = Temporary(extension);
        File.WriteAllText(path, text);
        return path;
    }

    public static void DeleteTemporary() => s_temporary.Value.Delete(recursive: true);
}
