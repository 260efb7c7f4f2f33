// get HOST PORT [4]: a plain GET that knows of no proxy. It resolves as most C programs do, with AI_ADDRCONFIG.
#include <netdb.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv) {
  struct addrinfo hints = {.ai_flags = AI_ADDRCONFIG, .ai_socktype = SOCK_STREAM}, *found;
  hints.ai_family = argc > 3 ? AF_INET : AF_UNSPEC;
  int failure = getaddrinfo(argv[1], argv[2], &hints, &found);
  if (failure) return fprintf(stderr, "%s\n", gai_strerror(failure)), 1;
  int peer = socket(found->ai_family, SOCK_STREAM, 0);
  if (connect(peer, found->ai_addr, found->ai_addrlen)) return perror("connect"), 1;
  dprintf(peer, "GET / HTTP/1.1\r\nHost: %s:%s\r\nConnection: close\r\n\r\n", argv[1], argv[2]);
  char bytes[4096];
  for (int length; (length = read(peer, bytes, sizeof bytes)) > 0;) fwrite(bytes, 1, length, stdout);
}
