using Microsoft.Extensions.Configuration;

namespace Sluicegate.AspNetCore;

/// <summary>Reads options strictly, since a setting that is passed over may be a limit that is off.</summary>
internal static class Configuration
{
    public static void Bind(IConfiguration configuration, SluicegateOptions options)
    {
        if (configuration is IConfigurationSection section && !section.Exists())
        {
            throw new ConfigException($"the configuration has no section \"{section.Path}\": add it, or call AddSluicegate without it");
        }

        // The binder's own errors for these two don't say which setting it is.
        foreach (string path in configuration.AsEnumerable().Select(static setting => setting.Key))
        {
            switch (path.ToUpperInvariant().Split(':'))
            {
                case [.., not "LIMITS", "0"]:
                    throw new ConfigException($"{path[..^2]} is a list: write it as one text, such as \"10.0.0.0/8, ::1\" or \"10/s; 1000/day\"");
                case [.., not "POLICIES", "KEY" or "COSTOF" or "COUNTIF" or "SKIP" or "CHOOSE" or "LIMITER" or "ONREFUSED"]:
                    throw new ConfigException($"{path} can't come from configuration: set it in code");
            }
        }

        try
        {
            configuration.Bind(options, static binder => binder.ErrorOnUnknownConfiguration = true);
        }
        catch (InvalidOperationException error)
        {
            // The binder's outer message often says only that something inside failed.
            Exception cause = error;
            while (cause.InnerException is InvalidOperationException inner)
            {
                cause = inner;
            }

            throw new ConfigException($"Sluicegate's configuration is wrong: {cause.Message}", error);
        }
    }
}
