const response = await fetch(process.argv[2], { headers: { authorization: `Bearer ${process.env.KEY}` } })
console.log(await response.text())
