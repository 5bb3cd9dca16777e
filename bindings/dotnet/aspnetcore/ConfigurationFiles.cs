using Microsoft.Extensions.Configuration;

namespace Sluicegate.AspNetCore;

/// <summary>
/// Watches the host's configuration files for one that can't be parsed. The framework drops such a file's settings and tells nobody,
/// so what the other sources have could pass for a valid configuration with fewer limits.
/// </summary>
internal sealed class ConfigurationFiles : IDisposable
{
    private readonly FileConfigurationProvider[] _files;
    private readonly Action<FileLoadExceptionContext> _onLoadException;

    public ConfigurationFiles(IConfiguration? configuration, Action onUnreadable)
    {
        (_files, _onLoadException) = ([.. FilesIn(configuration)], _ => onUnreadable());
        Array.ForEach(_files, file => file.Source.OnLoadException += _onLoadException);
    }

    /// <summary>Throws if a file's settings have been dropped.</summary>
    public void RequireReadable()
    {
        foreach (FileConfigurationSource source in _files.Where(IsEmpty).Select(static file => file.Source))
        {
            if (source.FileProvider?.GetFileInfo(source.Path ?? "") is not { Exists: true } file)
            {
                continue;
            }

            // Only parsing it again tells a broken file from one that has no settings.
            using var copy = (FileConfigurationProvider)source.Build(new ConfigurationBuilder());
            try
            {
                using Stream stream = file.CreateReadStream();
                copy.Load(stream);
            }
            catch (Exception error) when (error is not OutOfMemoryException)
            {
                throw new ConfigException($"{source.Path} can't be read: {error.GetBaseException().Message}", error);
            }

            if (!IsEmpty(copy))
            {
                throw new ConfigException($"{source.Path} has settings that have not been loaded yet");
            }
        }
    }

    public void Dispose() => Array.ForEach(_files, file => file.Source.OnLoadException -= _onLoadException);

    private static bool IsEmpty(FileConfigurationProvider file) => !file.GetChildKeys([], null).Any();

    private static IEnumerable<FileConfigurationProvider> FilesIn(IConfiguration? configuration) =>
        ((configuration as IConfigurationRoot)?.Providers ?? []).SelectMany(static provider => provider switch
        {
            ChainedConfigurationProvider chained => FilesIn(chained.Configuration),
            FileConfigurationProvider { Source.ReloadOnChange: true } file => [file],
            _ => [],
        });
}
