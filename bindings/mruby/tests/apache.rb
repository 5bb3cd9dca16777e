# A stand-in for the part of mod_mruby that examples/apache-mruby uses. As there, every object reads the
# one request that is being served.
class Apache
  OK = 0
  DECLINED = -1
  HTTP_OK = 200
  HTTP_SERVICE_UNAVAILABLE = 503

  class << self
    attr_reader :request, :outcome

    def serve(request)
      @request = { status: HTTP_OK, filetype: Finfo::APR_REG, sub_request: false }.merge(request)
      @outcome = [OK]
    end

    def return(status)
      @outcome[0] = status
    end

    def errlogger(level, message)
      @outcome << level << message
    end
  end

  # The request's variables.
  class Env
    def [](name)
      Apache.request[:id] if name == 'UNIQUE_ID'
    end
  end

  # What the request's file is.
  class Finfo
    APR_NOFILE = 0
    APR_REG = 1

    def filetype
      Apache.request[:filetype]
    end
  end

  # The request.
  class Request
    def filename
      Apache.request[:filename]
    end

    def status
      Apache.request[:status]
    end

    def sub_request?
      Apache.request[:sub_request]
    end

    def finfo
      Finfo.new
    end
  end
end
