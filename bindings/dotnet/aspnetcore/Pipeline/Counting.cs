using Microsoft.AspNetCore.Diagnostics;
using Microsoft.Extensions.DependencyInjection;

namespace Sluicegate.AspNetCore.Pipeline;

/// <summary>Which responses a policy counts. A function's answer reaches the gate as a failure if it counts, and else as a success.</summary>
internal sealed record Counting(CountedResponses Responses, Func<HttpContext, ValueTask<bool>>? Function = null)
{
    public const int Succeeded = StatusCodes.Status200OK;
    public const int Failed = StatusCodes.Status400BadRequest;

    public static Counting? In(PolicySettings settings) =>
        (settings.Count, Callback.Either(nameof(settings.CountIf), settings.CountIf, settings.CountIfAsync)) switch
        {
            (null, null) => null,
            (null, var function) => new(CountedResponses.Failed, function),
            (CountedResponses responses, null) => new(responses),
            _ => throw new ConfigException("both Count and CountIf are set: keep one"),
        };

    /// <summary>The status to settle a request with, when its handler has neither thrown to us nor marked it.</summary>
    public async ValueTask<int> StatusOf(HttpContext context)
    {
        if (Function is null)
        {
            return context.Response.StatusCode;
        }

        try
        {
            return context.Features.Get<IExceptionHandlerFeature>() is not null || await Function(context) ? Failed : Succeeded;
        }
        catch (Exception error) when (error is not OutOfMemoryException)
        {
            context.RequestServices.GetRequiredService<LogRelay>().CountIfFailed(error);
            return Failed;
        }
    }
}
