using System.Text;
using Sluicegate.Interop;

namespace Sluicegate.AspNetCore;

/// <summary>Why a request is not served, and what would usually be sent.</summary>
public sealed class Refusal
{
    internal Refusal(Admission admission, Decision? decision, IReadOnlyList<ShadowResult> shadowResults) =>
        (Status, Reason, Body, Decision, ShadowResults) = (admission.Status, admission.Reason, admission.Body!, decision, shadowResults);

    /// <summary>429, or 503 if the store failed.</summary>
    public int Status { get; }

    /// <summary>Why.</summary>
    public Reason Reason { get; }

    /// <summary>The JSON that is sent as <c>application/problem+json</c>.</summary>
    public string Body { get; }

    /// <summary>The rate limits' decision; null if an in-flight limit refused.</summary>
    public Decision? Decision { get; }

    /// <summary>What each shadow limiter that the request has met would have done with it.</summary>
    public IReadOnlyList<ShadowResult> ShadowResults { get; }

    /// <summary>Sends the status and the body.</summary>
    public Task WriteAsync(HttpResponse response)
    {
        ArgumentNullException.ThrowIfNull(response);
        byte[] body = Encoding.UTF8.GetBytes(Body);
        (response.StatusCode, response.ContentType, response.ContentLength) = (Status, "application/problem+json", body.Length);
        return response.Body.WriteAsync(body).AsTask();
    }
}
